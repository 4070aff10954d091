"""An exact total for each point of an array."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.stats.exact import Exact


@dataclass(frozen=True, eq=False)
class ExactArray(Sequence[Exact]):
    """Whole numbers over one power of two. They add a hundred times as fast as Fractions.

    Attributes:
        numerators: An array of Python's own integers, which have no limit.
        shift: The denominator is 2 to this power.
        is_whole: Whether they are totals of true and false, and so are ints and not Fractions.
    """

    numerators: Array
    shift: int = 0
    is_whole: bool = False

    @classmethod
    def of(cls, numbers: Sequence[Exact | str]) -> Self:
        """Take totals of floats, or their texts. Each denominator must be a power of two."""
        numerators = []
        shifts = []
        for number in numbers:
            if isinstance(number, str):
                above, _, below = number.partition("/")
                numerators.append(int(above))
                shifts.append(int(below or 1).bit_length() - 1)
            else:
                numerators.append(number.numerator)
                shifts.append(number.denominator.bit_length() - 1)
        is_whole = all(isinstance(number, int) for number in numbers)
        return cls.times_powers(np.array(numerators, object), -np.array(shifts), is_whole)

    @classmethod
    def of_floats(cls, floats: Floats) -> Self:
        """Take finite floats, exactly. They may be a table."""
        if not floats.any():
            return cls(np.zeros(floats.shape, object))
        fractions, exponents = np.frexp(floats)
        digits = np.ldexp(fractions, 53).astype(np.int64)
        return cls.times_powers(digits.astype(object), exponents.astype(np.int64) - 53)

    @classmethod
    def times_powers(cls, integers: Array, exponents: Ints, is_whole: bool = False) -> Self:
        """Make each point its integer, times 2 to the power of its exponent."""
        shift = max(0, -int(exponents.min()))
        return cls(integers << (exponents + shift).astype(object), shift, is_whole)

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, place: int) -> Exact:  # type: ignore[override]
        numerator: int = self.numerators[place]
        if self.is_whole:
            return numerator >> self.shift
        return Fraction(numerator, 1 << self.shift)

    def __add__(self, other: "ExactArray") -> "ExactArray":
        shift = max(self.shift, other.shift)
        numerators = self._over(shift) + other._over(shift)
        return ExactArray(numerators, shift, self.is_whole and other.is_whole)

    def __sub__(self, other: "ExactArray") -> "ExactArray":
        return self + ExactArray(-other.numerators, other.shift, other.is_whole)

    def __mul__(self, other: "ExactArray") -> "ExactArray":
        numerators = self.numerators * other.numerators
        return ExactArray(numerators, self.shift + other.shift, self.is_whole and other.is_whole)

    def equals(self, other: "ExactArray") -> bool:
        """Tell whether the two hold the same numerators over the same denominator."""
        if self is other:
            return True
        if self.shift != other.shift or self.numerators[0] != other.numerators[0]:
            return False  # which spares comparing them all
        return np.array_equal(self.numerators, other.numerators)

    def texts(self, quote: str = "") -> list[str]:
        """Write each as a Fraction would: in its lowest terms, and without a denominator of 1.

        Args:
            quote: What to put before and after each.
        """
        cancelled = np.minimum(_trailing_zeros(self.numerators), self.shift)
        numerators = (self.numerators >> cancelled).tolist()
        shifts = self.shift - cancelled
        # By shift. Many points share a denominator, so each is written only once.
        endings = np.empty(self.shift + 1, object)
        for shift in np.flatnonzero(np.bincount(shifts)).tolist():
            endings[shift] = f"/{1 << shift}{quote}"
        endings[0] = quote
        pairs = zip(numerators, endings[shifts].tolist(), strict=True)
        return [f"{quote}{numerator}{ending}" for numerator, ending in pairs]

    def to_data(self) -> Sequence[int | str]:
        """Give each as an int if they are whole, and otherwise as text. `of` reads either."""
        if self.is_whole:
            integers: list[int] = (self.numerators >> self.shift).tolist()
            return integers
        return self.texts()

    def _over(self, shift: int) -> Array:
        """Give the numerators over a denominator that is at least its own."""
        if shift == self.shift:
            return self.numerators
        return self.numerators << (shift - self.shift)


class ArrayAdder:
    """Adds any two arrays only once. Most stand twice in a tally: in its sums, and by figure."""

    def __init__(self) -> None:
        self._sums: dict[tuple[ExactArray, ExactArray], ExactArray] = {}

    def add(self, a: ExactArray, b: ExactArray) -> ExactArray:
        if (a, b) not in self._sums:
            self._sums[a, b] = a + b
        return self._sums[a, b]


def _trailing_zeros(integers: Array) -> Ints:
    """Count the zero bits that each ends in. 0 itself is given more than any denominator has."""
    low_words = (integers & (2**62 - 1)).astype(np.int64)
    lowest_bits = low_words & -low_words
    zeros: Ints = np.bitwise_count(lowest_bits - 1).astype(np.int64)
    for place in np.flatnonzero(low_words == 0).tolist():
        integer = integers[place]
        if integer:
            lowest_bit = integer & -integer
            zeros[place] = lowest_bit.bit_length() - 1
        else:
            zeros[place] = 2**62
    return zeros
