"""The numbers that LLVM's helpers draw on Linux: a Mersenne Twister under GNU's distributions."""

from __future__ import annotations

import random

_BITS = 32
_RANGE = 1 << _BITS


class Generator:
    def __init__(self, seed: int) -> None:
        state = [seed % _RANGE]
        for place in range(1, 624):
            state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + place) % _RANGE)
        self._twister = random.Random()
        self._twister.setstate((3, (*state, len(state)), None))

    def below(self, count: int) -> int:
        if count > _RANGE:
            while True:
                high = self.below((count - 1 >> _BITS) + 1)
                number = high << _BITS | self._twister.getrandbits(_BITS)
                if number < count:
                    return number
        while True:  # Lemire's method: scale a draw, and reject those that would bias it.
            number, fraction = divmod(self._twister.getrandbits(_BITS) * count, _RANGE)
            if fraction >= _RANGE % count:
                return number

    def permutation(self, count: int) -> list[int]:
        """A short one takes two places from each draw."""
        places = [0]
        if count * count < _RANGE:
            if count and count % 2 == 0:
                places.append(self.below(2))
            for last in range(len(places), count, 2):
                places += divmod(self.below((last + 1) * (last + 2)), last + 2)
        else:
            places += [self.below(last + 1) for last in range(1, count)]
        order = list(range(count))
        for last, place in enumerate(places[:count]):
            order[last], order[place] = order[place], order[last]
        return order
