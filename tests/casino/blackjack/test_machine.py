"""The state machine against the plain kernel, round by round."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import game_of, seeded

from cardsim_parallel.casino.blackjack.play import machine

COUNTERS = [
    {},
    {"count": "hi-lo", "deviations": ["illustrious-18"]},
    {"count": "ko", "wong": {"enter": -2, "leave": -30}},
    {
        "count": "halves",
        "true_count": "exact",
        "rounding": "none",
        "deviations": [
            {"play": "insure", "index": -0.5},
            {"hand": "A7", "dealer": "A", "play": "stand", "index": 0.5},
            {"hand": "88", "dealer": "T", "play": "split", "index": 1, "below": True},
        ],
    },
]
COUNTERS.append({"count": "hi-opt-2", "ace_adjust": 2, "wong": {"enter": 1, "leave": -5}})
PEEKS = [{}, {"hole_card": False}, {"hole_card": False, "original_bets_only": True}]
RULES = st.fixed_dictionaries(
    {
        "decks": st.sampled_from([1, 2, 6]),
        "penetration": st.sampled_from([0.5, 0.8, 1]),
        "burn": st.integers(0, 3),
        "hit_soft_17": st.booleans(),
        "double_on": st.sampled_from(["any", "9-11"]),
        "max_hands": st.sampled_from([2, 8]),
        "hit_split_aces": st.booleans(),
        "surrender": st.sampled_from(["none", "late"]),
        "blackjack_pays": st.sampled_from(["3:2", "999:100"]),
    }
)
EARLY = [{"hand": "15", "dealer": "A", "play": "surrender", "index": 0}]


@settings(max_examples=20)
@given(RULES, st.sampled_from(PEEKS), st.sampled_from(COUNTERS))
@example(
    {"surrender": "early", "strategy": "mimic-dealer"}, {}, {"count": "zen", "deviations": EARLY}
)
@example({"surrender": "late"}, {}, {"count": "hi-lo", "deviations": ["illustrious-18", "fab-4"]})
@example({"variant": "free-bet", "surrender": "early"}, PEEKS[2], COUNTERS[3])
@example({"variant": "spanish-21", "redoubles": 2}, {}, COUNTERS[3])
@example({"variant": "spanish-21"}, PEEKS[1], {})
@example({"variant": "super-fun-21", "charlie": 5}, {}, COUNTERS[4])
@example({"decks": 2, "burn": 2}, {}, COUNTERS[4])
@example({"surrender": "late", "decks": 1, "cut": 52}, PEEKS[2], COUNTERS[3])
def test_the_machine_plays_every_round_as_the_plain_kernel_does(rules, peek, counter):
    dealer, shoes = game_of("blackjack", **rules, **peek, **counter).dealer, seeded(3001)
    assert dealer.machine
    quick, plain = dealer.deal(shoes), dealer.deal(shoes, plainly=True)
    assert (quick.rounds == plain.rounds).all() and (quick.last_start == plain.last_start).all()
    played = np.arange(plain.starts.shape[1]) < plain.rounds[:, None]
    for name in ("nets", "starts", *["counts", "spots"] * bool(counter)):
        assert (getattr(quick, name)[played] == getattr(plain, name)[played]).all(), name


def test_a_strategy_with_too_many_states_is_played_plainly(monkeypatch):
    monkeypatch.setattr(machine, "LEAVE", 2**12)
    dealer = game_of("blackjack").dealer
    assert dealer.machine is None and dealer.deal(seeded(5)).rounds.all()
