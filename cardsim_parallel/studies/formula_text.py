"""Reading a formula's text. It is parsed as Python, but only ever read: nothing is run."""

import ast
import functools
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from cardsim_parallel.errors import InputError, excerpt, suggestion
from cardsim_parallel.stats.formulas import (
    Apply,
    Tail,
    Tree,
    Undefined,
    apply,
    covariance,
    evaluate,
    leaves,
    mean_of,
)
from cardsim_parallel.stats.points import array_name, is_array

MOST_CHARACTERS = 300
MOST_PARTS = 200  # with those of the formulas that it names
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
FORMS = {  # how each function is written
    "sqrt": "sqrt(x)",
    "log": "log(x)",
    "exp": "exp(x)",
    "abs": "abs(x)",
    "var": "var(figure)",
    "sd": "sd(figure)",
    "cov": "cov(figure, figure)",
    "corr": "corr(figure, figure)",
    "quantile": "quantile(figure, 0.99) or quantile(figure, 0.99, weight)",
    "shortfall": "shortfall(figure, 0.99) or shortfall(figure, 0.99, weight)",
}
ARGUMENTS = {"cov": (2,), "corr": (2,), "quantile": (2, 3), "shortfall": (2, 3)}  # or else one
_QUOTED = re.compile(r"`[^`]+`")
ALLOWED = f"figures, numbers, the condition's values, + - * / ** and {', '.join(FORMS)}"


@dataclass
class FormulaReader:
    """Reads formulas under one condition.

    Attributes:
        earlier: The derived figures that a formula may name.
        figures: The columns that a trial gives; None until a trial has shown them.
    """

    condition: Mapping[str, Any]
    earlier: Mapping[str, Tree]
    figures: Collection[str] | None
    _text: str = ""

    def read(self, text: str) -> Tree:
        self._text = " ".join(text.split())
        tree = self._tree(_parsed(self._text))
        if _parts(tree) > MOST_PARTS:
            raise InputError(
                f"it is past the limit of {MOST_PARTS} parts, with the formulas that it names"
            )
        return tree

    def number(self, text: str) -> Fraction:
        """Read a formula that may name only the condition's values."""
        return _constant(replace(self, figures=()).read(text), text)

    def _tree(self, node: ast.expr) -> Tree:
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                return as_fraction(value, self._source(node))
            case ast.Name():
                return self._name(self._source(node))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._tree(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return apply("-", Fraction(0), self._tree(operand))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return apply(OPERATORS[type(operator)], self._tree(left), self._tree(right))
            case ast.BinOp(op=ast.BitXor()):
                raise InputError("write ** for a power, not ^")
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, arguments)
            case ast.Compare():
                raise InputError(
                    f"return {excerpt(self._source(node))} from the trial, as a figure"
                )
        raise InputError(f"it cannot have {excerpt(self._source(node))}; a formula has {ALLOWED}")

    def _name(self, name: str) -> Tree:
        if name in self.condition:
            return as_fraction(self.condition[name], name)
        if name in self.earlier:
            return self.earlier[name]
        return mean_of(self._known(name))

    def _call(self, name: str, arguments: list[ast.expr]) -> Tree:
        """Read a call of the function with this name."""
        if name == "mean":
            raise InputError("a figure's name alone is its mean, so write x for mean(x)")
        if name not in FORMS:
            raise InputError(f"there is no function {name!r}; {suggestion(name, FORMS)}")
        if len(arguments) not in ARGUMENTS.get(name, (1,)):
            raise InputError(f"write {FORMS[name]}")
        if name in ("sqrt", "log", "exp", "abs"):
            return apply(name, self._tree(arguments[0]))
        if name in ("quantile", "shortfall"):
            return self._tail(name, arguments)
        x = self._figure(arguments[0], name)
        if name == "var":
            return covariance(x, x)
        if name == "sd":
            return _sd(x)
        y = self._figure(arguments[1], name)
        if name == "cov":
            return covariance(x, y)
        if name == "corr":
            spreads = apply("*", _sd(x), _sd(y))
            return apply("as correlation", apply("/", covariance(x, y), spreads))
        raise AssertionError(f"{name} is in FORMS, but has no branch here")

    def _tail(self, name: str, arguments: list[ast.expr]) -> Tail:
        """Read a call of `quantile` or `shortfall`."""
        figure = self._figure(arguments[0], name)
        level = _constant(self._tree(arguments[1]), self._source(arguments[1]))
        if not 0 < level < 1:
            raise InputError(
                f"the level of {name} must lie between 0 and 1, but is {float(level):g}"
            )
        weight = None
        if len(arguments) == 3:
            weight = self._figure(arguments[2], name)
        return Tail(is_shortfall=name == "shortfall", figure=figure, level=level, weight=weight)

    def _figure(self, node: ast.expr, function: str) -> str:
        """Read an argument of `function` that must be the name of a figure."""
        name = self._source(node)
        if not isinstance(node, ast.Name) or name in self.condition or name in self.earlier:
            raise InputError(
                f"{function} takes a figure that the trial returns, not {excerpt(name)}; return "
                "that under a name of its own"
            )
        return self._known(name)

    def _known(self, name: str) -> str:
        """Give a name back, unless it is known not to be a figure that is one number."""
        if self.figures is None or name in self.figures:
            return name
        if array_name(name) in self.figures:
            raise InputError(f"{name!r} is an array; return the point that you want as a figure")
        message = f"there is no figure or value of the condition named {name!r}"
        names = [*self.figures, *self.condition, *self.earlier]
        usable = [other for other in names if not is_array(other)]
        if usable:
            message += f"; {suggestion(name, usable)}"
        raise InputError(message)

    def _source(self, node: ast.expr) -> str:
        """Give it as it was written. Python's own names are normalised, so that µ becomes μ."""
        source = self._text.encode()[node.col_offset : node.end_col_offset].decode()
        if _QUOTED.fullmatch(source):
            return source[1:-1]
        return source


def _as_plain_name(quoted: re.Match[str]) -> str:
    """Put a name that Python can read in the place of one in backticks, and keep its length."""
    return "_" * len(quoted[0].encode())


def as_fraction(value: object, name: str) -> Fraction:
    """Take a number as it is written, so that 0.99 is exactly that."""
    if isinstance(value, int | float) and abs(value) < 1e308:
        return Fraction(repr(float(value)))
    raise InputError(f"{name} is {excerpt(str(value))}, which is not a finite number")


def _sd(figure: str) -> Tree:
    return apply("sqrt", covariance(figure, figure))


def _parts(tree: Tree) -> int:
    """Count the nodes of a tree."""
    if isinstance(tree, Apply):
        return 1 + sum(map(_parts, tree.arguments))
    return 1


def _constant(tree: Tree, text: str) -> Fraction:
    """Work out a tree that must name no figure. Errors quote its `text`."""
    if any(leaves(tree)):
        raise InputError(f"{excerpt(text)} must be a number, or a formula of the condition")
    try:
        return evaluate(tree, {}, 0)[0]
    except Undefined as reason:
        raise InputError(f"{excerpt(text)} has no value: {reason}") from None


@functools.lru_cache(maxsize=256)
def _parsed(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"it is past the limit of {MOST_CHARACTERS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_QUOTED.sub(_as_plain_name, text), mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise InputError(f"{excerpt(text)} cannot be read; a formula has {ALLOWED}") from None
