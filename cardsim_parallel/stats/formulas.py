"""A formula as a tree, and its value and slopes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from cardsim_parallel.stats.moments import Term


class Undefined(Exception):
    """A formula has no value. The message says why, and starts with "it"."""


@dataclass(frozen=True)
class Mean:
    """The mean of a figure, or of the product of two."""

    term: Term


@dataclass(frozen=True)
class Tail:
    """A quantile, or the mean of what lies beyond it."""

    is_shortfall: bool
    figure: str
    level: Fraction
    weight: str | None


@dataclass(frozen=True)
class Apply:
    """An operation, such as "+" or "sqrt", with the trees that it is applied to."""

    operation: str
    arguments: tuple["Tree", ...]


Leaf: TypeAlias = Mean | Tail
Tree: TypeAlias = Fraction | Leaf | Apply


def apply(operation: str, *arguments: Tree) -> Apply:
    return Apply(operation, arguments)


def mean_of(*figures: str) -> Mean:
    """Make the mean of a figure, or of the product of two."""
    return Mean(tuple(sorted(figures)))


def covariance(x: str, y: str) -> Apply:
    return apply("cov", mean_of(x, y), mean_of(x), mean_of(y))


def leaves(tree: Tree) -> Iterator[Leaf]:
    """Yield each Mean and Tail of a tree, as often as it occurs."""
    if isinstance(tree, Apply):
        for argument in tree.arguments:
            yield from leaves(argument)
    elif not isinstance(tree, Fraction):
        yield tree


def with_prefix(prefix: str, tree: Tree) -> Tree:
    """Put a prefix before the name of each figure of a tree that has no Tail."""
    if isinstance(tree, Apply):
        arguments = [with_prefix(prefix, argument) for argument in tree.arguments]
        return apply(tree.operation, *arguments)
    if isinstance(tree, Mean):
        names = [prefix + name for name in tree.term]
        return mean_of(*names)
    return tree


def is_never_negative(tree: Tree, figures: set[str]) -> bool:
    """Tell whether a tree's form shows it is never negative, given `figures` that never are."""
    if isinstance(tree, Fraction):
        return tree >= 0
    if isinstance(tree, Mean):
        return set(tree.term) <= figures
    if isinstance(tree, Tail):
        return tree.figure in figures
    if tree.operation == "cov":
        return tree.arguments[1] == tree.arguments[2]  # a variance
    if tree.operation in ("+", "*", "/", "**"):
        return all(is_never_negative(argument, figures) for argument in tree.arguments)
    return tree.operation in ("sqrt", "exp", "abs")


def evaluate(
    tree: Tree, values: Mapping[Leaf, Fraction], count: int
) -> tuple[Fraction, dict[Leaf, Fraction]]:
    """Give its value from those of its leaves over so many trials, and its slope for each leaf.

    Sums and products are exact, so a variance keeps its digits beside a large mean.
    """
    if isinstance(tree, Fraction):
        return tree, {}
    if not isinstance(tree, Apply):
        return values[tree], {tree: Fraction(1)}
    arguments = [evaluate(argument, values, count) for argument in tree.arguments]
    try:
        value, *own_slopes = _step(tree.operation, arguments, count)
        float(value)  # only to raise OverflowError if it is too large
    except ZeroDivisionError:
        raise Undefined("it divides by 0") from None
    except OverflowError:
        raise Undefined("it is too large for a float") from None
    slopes: dict[Leaf, Fraction] = {}
    for own_slope, (_, inner) in zip(own_slopes, arguments, strict=True):
        for leaf, slope in inner.items():
            slopes[leaf] = slopes.get(leaf, 0) + Fraction(own_slope) * slope
    return Fraction(value), slopes


def _step(
    operation: str, arguments: list[tuple[Fraction, dict[Leaf, Fraction]]], count: int
) -> tuple[Fraction | float, ...]:
    """Give one operation's value, and then its slope for each argument."""
    values = [value for value, _ in arguments]
    match (operation, *values):
        case "+", Fraction() as x, Fraction() as y:
            return x + y, 1, 1
        case "-", Fraction() as x, Fraction() as y:
            return x - y, 1, -1
        case "*", Fraction() as x, Fraction() as y:
            return x * y, y, x
        case "/", Fraction() as x, Fraction() as y:
            return x / y, 1 / y, -x / y**2
        case "**", Fraction() as x, Fraction() as y:
            _, exponent_slopes = arguments[1]
            return _power(x, y, exponent_varies=bool(exponent_slopes))
        case "sqrt", Fraction() as x:
            root, slope, _ = _power(x, Fraction(1, 2), exponent_varies=False)
            return root, slope
        case "log", Fraction() as x:
            if float(x) <= 0:
                raise Undefined("it takes the logarithm of 0 or less")
            return math.log(x), 1 / x
        case "exp", Fraction() as x:
            return math.exp(x), math.exp(x)
        case "abs", Fraction() as x:
            if x < 0:
                return -x, -1
            return x, 1
        case "cov", Fraction() as product, Fraction() as x, Fraction() as y:
            if count < 2:
                raise Undefined("it needs two trials")
            unbiased = Fraction(count, count - 1)
            return (product - x * y) * unbiased, unbiased, -y * unbiased, -x * unbiased
        case "as correlation", Fraction() as x:  # a mark, for the sake of its interval
            return min(max(x, Fraction(-1)), Fraction(1)), 1
    raise AssertionError(operation)


def _power(x: Fraction, y: Fraction, exponent_varies: bool) -> tuple[Fraction | float, ...]:
    """Give x ** y, its slope for x, and its slope for y."""
    if x < 0 and (y.denominator > 1 or exponent_varies):
        raise Undefined("it takes a root of a negative number")
    if x == 0:
        return 0.0 ** float(y), float(y == 1), 0
    if y == 0.5:
        value = math.sqrt(x)
    else:
        value = float(x) ** float(y)
    x_slope = y * Fraction(value) / x
    size = abs(float(x)) or 1  # x may be too small for a float, and 0 has no logarithm
    y_slope = Fraction(value) * Fraction(math.log(size))
    return value, x_slope, y_slope
