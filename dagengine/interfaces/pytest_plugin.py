"""The `hive` fixture. pytest loads this module for every run, so it imports the engine only for a test that asks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pytest

import dagengine


@pytest.fixture
def hive_settings() -> Mapping[str, object]:
    """Settings for the `hive` fixture. Override it to give some, or to repeat tests under several."""
    return {}


@pytest.fixture
def hive(tmp_path_factory: pytest.TempPathFactory, hive_settings: Mapping[str, object]) -> Iterator[dagengine.Hive]:
    """A dagengine connection to an empty warehouse of this test's own."""
    with dagengine.Hive(tmp_path_factory.mktemp("hive"), hive_settings) as connection:
        yield connection
