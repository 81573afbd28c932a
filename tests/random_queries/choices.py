"""The generator's source of decisions. Choice 0 is always the simplest, so smaller choices give a smaller query."""

import random


class Choices:
    """Draws from a seed, or replays a list and then gives zeros. `made` records every draw."""

    def __init__(self, seed=None, replay=()):
        self._random = None if seed is None else random.Random(seed)
        self._replay = iter(replay)
        self.made = []

    def below(self, count):
        self.made.append(self._random.randrange(count) if self._random else next(self._replay, 0) % count)
        return self.made[-1]

    def of(self, *options):
        return options[self.below(len(options))]

    def one_in(self, count):
        return self.below(count) == count - 1

    def some(self, options, most):
        """One or more different options."""
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in range(1 + self.below(min(most, len(left))))]


def shrink(made, size_if_failing, attempts=600):
    """Delete and zero runs of choices for as long as the query gets shorter and still fails."""
    best = size_if_failing(made, float("inf"))
    for width in (32, 16, 8, 4, 2, 1, 3, 1):
        start = 0
        while best and start < len(made) and attempts > 0:
            head, tail = made[:start], made[start + width :]
            attempts -= 1
            for candidate in (head + tail, head + [0] * width + tail):
                if size := size_if_failing(candidate, best):
                    made, best = candidate, size
                    break
            else:
                start += max(width // 2, 1)
    return made
