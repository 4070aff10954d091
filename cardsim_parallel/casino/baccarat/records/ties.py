"""Noticing records from which the ties were left out, as many scoreboards leave them."""

import math

import numpy as np

from cardsim_parallel.casino.baccarat.exact import fresh_shares
from cardsim_parallel.casino.cards.shoes import Shoes

BY_CHANCE = 0.001  # the most that a fair shoe's chance of no tie may be. That takes 70 hands


def are_ties_left_out(hands: int, ties: int, decks: int) -> bool:
    no_tie = 1 - fresh_shares(decks)["tie"]
    return ties == 0 and hands * math.log(no_tie) < math.log(BY_CHANCE)


def lack_their_ties(shoes: Shoes, decks: int) -> bool:
    """Tell whether some shoes are records whose ties were left out."""
    if not (shoes.from_file and shoes.only_winners):
        return False
    ties = int(np.count_nonzero(shoes.from_file.cards == ord("T")))
    return are_ties_left_out(int(shoes.from_file.sizes.sum()), ties, decks)


def left_out_notice(hands: int) -> str:
    return (
        f"These {hands:,} hands have no tie, which chance cannot explain. So the ties are taken to "
        "have been left out, and fair figures are among the hands that Banker or Player wins."
    )
