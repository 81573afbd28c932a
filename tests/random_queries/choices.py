"""The generator's source of decisions. Choice 0 is always the simplest, so fewer choices give a smaller query."""

import random
from functools import wraps


class Choices:
    """Draws from a seed, or replays a record and then gives zeros.

    `made` is the record: a list of numbers, with a nested list for each part of the query. So a part can be made
    simpler without changing the others.
    """

    def __init__(self, seed=None, replay=()):
        self._random = None if seed is None else random.Random(seed)
        self._begin(replay)

    def _begin(self, replay):
        self.made = []
        self._numbers = (item for item in replay if isinstance(item, int))
        self._parts = (item for item in replay if isinstance(item, list))

    def part(self, write):
        outer = self.made, self._numbers, self._parts
        self._begin(next(self._parts, ()))
        outer[0].append(self.made)
        result = write()
        self.made, self._numbers, self._parts = outer
        return result

    def below(self, count):
        self.made.append(self._random.randrange(count) if self._random else next(self._numbers, 0) % count)
        return self.made[-1]

    def of(self, *options):
        return options[self.below(len(options))]

    def one_in(self, count):
        return self.below(count) == count - 1

    def some(self, options, most):
        """One or more different options."""
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in range(1 + self.below(min(most, len(left))))]


def part(method):
    """Mark a method, of an object whose `draw` is a Choices, as writing one part of a query."""
    return wraps(method)(lambda self, *args, **options: self.draw.part(lambda: method(self, *args, **options)))


def shrink(made, still_fails):
    """Simplify a record in place, outer parts first, for as long as `still_fails()` holds."""
    for place, item in enumerate(made):
        if item:
            made[place] = type(item)()
            if not still_fails():
                made[place] = item
                if isinstance(item, list):
                    shrink(item, still_fails)
