"""Whole numbers as spreadsheets respell them."""

import re
from collections.abc import Container

SCIENTIFIC = r"([0-9])(?:[.,]([0-9]{1,20}))?[eE]\+?([0-9]{1,3})"


def plain_number(cell: str, due: Container[int] = ()) -> str:
    """Undo a respelling such as 1.0, 1,00, 01, '1, 1,000 or 1E+00. Other text is left alone.

    1E+01 may stand for anything from 10 to 14, so it is taken only if that number is `due`.
    """
    if cell.isascii() and cell.isdigit():
        return cell.lstrip("0") or "0"
    if found := re.fullmatch(r"'?([0-9]{1,3}(?:[, ][0-9]{3})+|[0-9]+)(?:[.,]0*)?", cell):
        return re.sub("[, ]", "", found[1]).lstrip("0") or "0"
    if found := re.fullmatch(SCIENTIFIC, cell):
        decimals, exponent = found[2] or "", int(found[3])
        number = int(found[1] + decimals[:exponent].ljust(exponent, "0"))
        is_whole = not decimals[exponent:].strip("0")
        if is_whole and (exponent <= len(decimals) or number in due):
            return str(number)
    return cell
