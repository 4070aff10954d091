"""Whole numbers as spreadsheets respell them."""

import re
from collections.abc import Container

SPELLED_OUT = r"'?([0-9]{1,3}(?:[, ][0-9]{3})+|[0-9]+)(?:[.,]0*)?"
SCIENTIFIC = r"([0-9])(?:[.,]([0-9]{1,20}))?[eE]\+?([0-9]{1,3})"


def plain_number(cell: str, due: Container[int] = ()) -> str:
    """Undo a respelling such as 1.0, 1,00, 01, '1, 1,000 or 1E+00. Other text is left alone.

    1E+01 may stand for anything from 10 to 14, so it is taken only if that number is `due`.
    """
    if cell.isascii() and cell.isdigit():
        return _without_leading_zeros(cell)
    spelled_out = re.fullmatch(SPELLED_OUT, cell)
    if spelled_out:
        digits = re.sub("[, ]", "", spelled_out[1])
        return _without_leading_zeros(digits)
    scientific = re.fullmatch(SCIENTIFIC, cell)
    if scientific:
        first_digit = scientific[1]
        decimals = scientific[2] or ""
        exponent = int(scientific[3])
        number = int(first_digit + decimals[:exponent].ljust(exponent, "0"))
        is_whole = not decimals[exponent:].strip("0")
        has_every_digit = exponent <= len(decimals)
        if is_whole and (has_every_digit or number in due):
            return str(number)
    return cell


def _without_leading_zeros(digits: str) -> str:
    return digits.lstrip("0") or "0"
