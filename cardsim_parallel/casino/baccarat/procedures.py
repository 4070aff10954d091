"""How a shoe starts and ends. `gone` counts the cards out of it, burned ones included."""

from typing import Literal, TypeAlias

Procedure: TypeAlias = Literal["casino", "matlab", "plain"]

BEHIND_CUT = 12  # two more hands may follow the cut card


def burned(procedure: Procedure, points: int) -> int:
    """The cards gone before the first hand, given the points of the card shown."""
    if procedure == "plain":
        return 0
    # The MATLAB program burns ten cards for an ace too.
    burns_ten = points == 0 or (points == 1 and procedure == "matlab")
    if burns_ten:
        return 1 + 10  # the card shown, and ten more
    return 1 + points


def hands_left(procedure: Procedure, cut: int, gone: int) -> int | None:
    """None until the shoe is closing; then the number of hands still to be dealt."""
    if procedure == "matlab":
        if gone < cut - 5:
            return None
        if gone == cut - 1:
            return 1
        return 2
    if gone < cut:
        return None
    if procedure == "casino":
        return 1
    return 0
