"""Whole numbers as spreadsheets respell them."""

import re
from collections.abc import Container

SPELLED_OUT = r"'?([0-9]{1,3}(?:[, ][0-9]{3})+|[0-9]+)(?:[.,]0*)?"
SCIENTIFIC = r"([0-9])(?:[.,]([0-9]{1,20}))?[eE]\+?([0-9]{1,3})"
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905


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


def undated(cell: str) -> str:
    """Undo a spreadsheet's reading of two numbers, such as 5-8, as a date. The lower comes first.

    Other text is left alone. The cell is in lower case.
    """
    whole = re.fullmatch(r"\d\d(\d\d)-(\d\d)-(\d\d)", cell)
    parts = cell.split("-")
    if whole:
        year, month, day = map(int, whole.groups())
        numbers = [month, year if day == 1 else day]  # 12-16 may become December 2016
    elif len(parts) == 2 and sum(part in MONTHS for part in parts) == 1:
        month_name, number = sorted(parts, reverse=True)
        if not re.fullmatch("[0-9]{1,2}", number):
            return cell
        numbers = [MONTHS.index(month_name) + 1, int(number)]
    else:
        return cell
    return f"{min(numbers)}-{max(numbers)}"


def _without_leading_zeros(digits: str) -> str:
    return digits.lstrip("0") or "0"
