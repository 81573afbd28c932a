import dataclasses
import inspect
import sys
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from dagengine.interfaces.cli.lazy_dataclasses import defer_dataclass_methods

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 13), reason="later versions are left alone")


@pytest.fixture
def compiled(monkeypatch):
    """The names of the methods that have been compiled."""
    names, create = [], dataclasses._create_fn
    monkeypatch.setattr(dataclasses, "_create_fn", lambda name, *a, **k: names.append(name) or create(name, *a, **k))
    defer_dataclass_methods()
    return names


@pytest.mark.parametrize("slots", [False, True])
def test_methods_are_compiled_once_used_and_behave_as_ever(compiled, slots):
    @dataclass(frozen=True, slots=slots)
    class Point:
        """With no docstring, Python would ask `__init__` for its signature."""

        __module__ = "planner"
        x: int
        tags: list = field(default_factory=list, compare=False)

    class Corner(Point):
        pass

    assert compiled == []
    assert Corner(1).tags == Point(1).tags == []
    assert compiled == ["__init__"]
    assert {Point(1), Point(1, ["a"]), replace(Point(1), x=2)} == {Point(1), Point(2)}
    assert repr(Point(1)).endswith("Point(x=1, tags=[])")
    assert list(inspect.signature(Point).parameters) == ["x", "tags"]
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2
    with pytest.raises(TypeError, match=r"Point.__init__\(\) missing"):
        Point()
    assert sorted(compiled) == ["__eq__", "__hash__", "__init__", "__repr__", "__setattr__"]


def test_a_users_class_is_compiled_at_once(compiled):
    @dataclass
    class Total:
        """A user's."""

        value: int

    assert compiled == ["__init__", "__repr__", "__eq__"]
