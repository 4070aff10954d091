"""The depths at which a bet is attacked."""

from collections.abc import Iterable

from cardsim_parallel.casino.game import TableGame
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.arguments import whole_number

MAX_CUTS = 20
LEAST_BEHIND = 12  # cards behind the cut card, so that every bet is settled from the shoe
DEPTH_STEPS = 16  # to a shoe, in the picture


def cuts_to_play(game: TableGame, given: Iterable[int] | None) -> tuple[list[int], list[int]]:
    """Check the `given` cuts, which are by default the game's own, and add some for the picture.

    Returns:
        The cuts asked for; and those together with shallower ones, back to half the shoe.
    """
    if given is None:
        given = [game.settings["cut"]]
    asked = sorted({whole_number("a cut", cut, 1, 10**6) for cut in given})
    if not 1 <= len(asked) <= MAX_CUTS:
        raise InputError(f"give 1 to {MAX_CUTS} cuts")
    cards = game.book.pack.cards
    if asked[-1] > cards - LEAST_BEHIND:
        raise InputError(
            f"a cut of {asked[-1]} leaves fewer than {LEAST_BEHIND} of the {cards} cards behind "
            f"it; protect takes cuts up to {cards - LEAST_BEHIND}"
        )
    shallowest = max(cards // 2, game.settings.get("burn", 0) + 1)
    step = cards // DEPTH_STEPS
    depths = set(asked)
    for depth in range(asked[-1], shallowest - 1, -step):
        # A depth too near a cut that was asked for would add nothing to the picture.
        if all(abs(depth - cut) > 1 for cut in asked):
            depths.add(depth)
    return asked, sorted(depths)
