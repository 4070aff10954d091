"""Arranged cards, in dealing order: player, dealer's up card, player, hole card, then draws."""

from pathlib import Path

import pytest
from arranged_rounds import I18, check_rounds, outcome, rounds
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_blackjack import TAGS
from support import game_of, seeded, slow, tables

import cardsim_parallel as cp

BOTH_SETS = {"count": "hi-lo", "surrender": "late", "deviations": ["illustrious-18", "fab-4"]}


@pytest.mark.parametrize(
    ("fault", "cards", "rules", "expected"),
    [
        ("a natural", "A 9 K 7", {}, ("AK", 1.5)),
        ("paid without checking the dealer's", "A K K A", {}, ("AK", 0)),
        ("the same, with no hole card", "A K K A", {"hole_card": False}, ("AK", 0)),
        ("a dealer natural against a drawn 21", "9 K 5 7 A", {"hole_card": False}, ("957", -1)),
        ("the peek ends the round", "6 A 5 K", {}, ("65", -1)),
        ("21 after a split paid as blackjack", "A 9 A Q K J", {}, ("AK AJ", 2)),
        ("and it only ties a drawn 21", "A 9 A 5 K J 7", {}, ("AK AJ", 0)),
        ("both split hands dealt to first", "8 7 8 K 4 9 Q", {}, ("849 8Q", 2)),
        ("A,A,A,6 scored as 9", "A 8 A K A 6", {"max_hands": 1}, ("AAA6", 1)),
        ("A,A that cannot be split", "A 7 A K 9", {"max_hands": 1}, ("AA9", 1)),
        ("split aces get one card", "A 7 A K A 2", {}, ("AA A2", -2)),
        ("a bust loses, and the dealer stops", "K 7 6 5 Q", {}, ("K6Q", -1)),
    ],
)
def test_faults_of_other_simulators(fault, cards, rules, expected):
    assert outcome(cards, **rules) == expected


@pytest.mark.parametrize(
    ("flag", "default_cards", "by_default", "flagged_cards", "flagged"),
    [
        ({"hit_soft_17": True}, "K 6 8 A", ("K8", 1), "K 6 8 A 3", ("K8", -1)),
        ({"double_on": "10-11"}, "5 6 4 K K Q", ("54K", 2), "5 6 4 K K Q", ("54K", 1)),
        ({"double_on": "9-11"}, "A 6 7 K 2 Q", ("A72", 2), "A 6 7 K Q", ("A7", 1)),
        (
            {"double_after_split": False},
            "8 7 8 K 3 9 Q",
            ("839 8Q", 3),
            "8 7 8 K 3 9 Q",
            ("839 8Q", 2),
        ),
        ({"max_hands": 2}, "8 7 8 K 8 Q Q Q", ("8Q 8Q 8Q", 3), "8 7 8 K 8 Q Q", ("88Q 8Q", 0)),
        ({"resplit_aces": True}, "A 7 A K A 9", ("AA A9", 0), "A 7 A K A 9 9 9", ("A9 A9 A9", 3)),
        ({"hit_split_aces": True}, "A 7 A K 2 9", ("A2 A9", 0), "A 7 A K 2 7 9", ("A27 A9", 2)),
        ({"surrender": "late"}, "K K 6 9 4", ("K64", 1), "K K 6 9", ("K6", -0.5)),
        ({"hole_card": False}, "6 9 5 K 8", ("658", 0), "6 9 5 K 8", ("65K", 2)),
        ({"blackjack_pays": "6:5"}, "A 9 K 7", ("AK", 1.5), "A 9 K 7", ("AK", 1.2)),
        ({"strategy": "mimic-dealer"}, "K 6 3 K Q", ("K3", 1), "K 6 3 K Q", ("K3Q", -1)),
        (I18, "K K 6 9 4", ("K64", 1), "4 K 6 9 6", ("466", -1)),
    ],
)
def test_each_rule_has_its_effect(flag, default_cards, by_default, flagged_cards, flagged):
    assert outcome(default_cards) == by_default
    assert outcome(flagged_cards, **flag) == flagged


def test_a_dealer_natural_takes_splits_and_a_surrendered_bet():
    assert outcome("A K A 9 9 A", hole_card=False) == ("A9 A9", -2)
    assert outcome("K K 6 A", hole_card=False, surrender="late") == ("K6", -1)
    assert outcome("K K 6 A", surrender="late") == ("K6", -1)
    for hole, score in {"A": 16, "9": "surrender"}.items():  # the peek comes first
        assert (
            rounds(f"K K 6 {hole}", surrender="late")[0]["seats"][0]["hands"][0]["score"] == score
        )


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        ("K A 9 K", ("K9", 0)),
        ("A A 8 K", ("A8", 0)),
        ("A A K K", ("AK", 1)),
        ("K A 9 7", ("K9", 0.5)),
    ],
)
def test_insurance_pays_two_to_one_on_soft_hands_too(cards, expected):
    assert outcome(cards, **I18, initial_count=30) == expected
    assert not rounds(cards, **I18)[0]["insured"]


def test_early_surrender_saves_half_the_bet_from_a_blackjack():
    assert outcome("K A 4 K", surrender="early") == ("K4", -0.5)
    assert outcome("K A 4 K", surrender="early-ten") == ("K4", -1)
    assert outcome("K K 4 A", surrender="early-ten") == ("K4", -0.5)
    assert outcome("K K 4", surrender="early", hole_card=False) == ("K4", -0.5)  # no second card


def test_with_original_bets_only_a_blackjack_takes_one_bet_even_from_busted_splits():
    rules = {"hole_card": False, "original_bets_only": True}
    assert outcome("6 K 5 9 A", **rules) == ("659", -1)
    assert outcome("8 K 8 5 Q 5 Q A", **rules) == ("85Q 85Q", -1)
    assert outcome("8 K 8 5 Q 5 Q 9", **rules) == ("85Q 85Q", -2)


def test_a_charlie_wins_at_once_after_a_split_too_but_loses_to_a_blackjack():
    assert outcome("2 K 3 K 2 3 4", charlie=5) == ("23234", 1)
    assert outcome("2 K 3 2 3 4 A", charlie=5, hole_card=False) == ("23234", -1)
    assert outcome("8 K 8 K 4 A A 2 9", charlie=5) == ("84AA2 89", 0)
    assert outcome("2 K 3 K 4 5 Q", charlie=5) == ("2345Q", -1)


def test_other_seats_play_basic_before_us_and_their_cards_are_counted():
    mimic = {"strategy": "mimic-dealer", "count": "hi-lo", "true_count": "running", "others": 1}
    first, second = rounds("5 9 6  6 4 K  2  5  Q   K K 9  K K 9", cut=10, **mimic)
    assert first["others"] == [{"hands": [{"cards": list("562"), "score": 13, "doubled": True}]}]
    assert [seat["net"] for seat in first["seats"]] == [1]
    assert second["count"] == 4


def test_hit_is_made_below_its_index_and_the_chart_holds_from_there_up():
    def hit(hand, dealer, count):
        play = {"hand": hand, "dealer": dealer, "play": "hit", "index": 0}
        tags = {"count": {"7": 1, "8": -1}, "true_count": "running"}
        return tags | {"initial_count": count, "deviations": [play]}

    assert outcome("K 4 2 K 9 5", **hit(12, 4, -1)) == ("K29", 1)
    assert outcome("K 4 2 K 5", **hit(12, 4, 0)) == ("K2", -1)
    assert outcome("5 3 4 K K Q", **hit(9, 3, -1)) == ("54K", 1)
    assert outcome("5 3 4 K K Q", **hit(9, 3, 0)) == ("54K", 2)
    assert outcome("6 2 6 K 9 5", **hit("66", 2, -1)) == ("669", 1)
    with pytest.raises(ValueError, match="the chart hits hard 11 against A anyway"):
        game_of("blackjack", **hit(11, "A", 0))


def test_surrender_comes_before_the_stand_index():
    assert outcome("K K 5 9", **BOTH_SETS, initial_count=40) == ("K5", -0.5)
    assert outcome("K K 5 9", **I18, initial_count=40) == ("K5", -1)
    assert outcome("K K 5 9 5", **BOTH_SETS, initial_count=-9) == ("K55", 1)


def test_a_stand_index_leaves_a_split_pair_alone_and_overrules_the_chart_below_it():
    assert outcome("8 K 8 9 K Q", **I18, initial_count=40) == ("8K 8Q", -2)
    assert outcome("K 4 2 K 9 5", **I18, initial_count=-9) == ("K29", 1)


def test_a_users_own_tags_and_index_play():
    own = {"count": {"A": 2, "6": 1}, "true_count": "running"}
    play = {"hand": "A8", "dealer": 6, "play": "double"}
    assert outcome("A 6 8 K 2 Q", **own, deviations=[play | {"index": 3}]) == ("A82", 2)
    assert outcome("A 6 8 K Q", **own, deviations=[play | {"index": 4}]) == ("A8", 1)


@pytest.mark.parametrize(("hand", "play"), [("9", "double"), ("A8", "double")])
def test_an_index_play_with_no_effect_is_refused(hand, play):
    idle = {"hand": hand, "dealer": 6, "play": play, "index": -50}
    with pytest.raises(ValueError, match="has no effect"):
        game_of("blackjack", count="hi-lo", double_on="10-11", deviations=[idle])


def test_the_bet_is_sized_before_the_deal_and_the_hole_card_counts_afterwards():
    counter = {"count": "hi-lo", "true_count": "running", "ramp": {"1": 5}}
    first, second = rounds("9 8 8 5 4  K 9 K 9", cut=6, **counter)
    assert (first["count"], first["bet"], second["count"], second["bet"]) == (0, 1, 2, 5)
    # 16 against a ten stands from 0. The count is -1, or 0 with the hole card's 5.
    assert outcome("K K 6 5 4 3", **I18) == ("K64", 1)


def test_cards_left_are_exact():
    counter = {"count": {"T": 1}, "true_count": "exact", "decks": 1, "initial_count": 44}
    # 48 x 52 / 48 cards is 52, where 47 cards would give 53 and 49 would give 50.
    assert rounds("K K K K  Q Q Q Q", cut=5, **counter)[1]["count"] == 52


def test_seats_are_dealt_and_paid_apart():
    (played,) = rounds("K 6 A 9  8 5 K Q  T", players=3)
    assert [seat["hands"][0]["cards"] for seat in played["seats"]] == [
        list("K8"),
        list("65T"),
        list("AK"),
    ]
    assert [seat["net"] for seat in played["seats"]] == [-1, 2, 1.5]


def test_a_full_table_that_runs_out_reshuffles_its_discards_reproducibly():
    game = game_of("blackjack", decks=1, cut=52, players=7)
    shown = [game.show(seeded(20).take(slice(i, i + 1))).data for i in range(20)]
    assert sum(bool(shoe["reshuffled"]) for shoe in shown) > 10
    for shoe in shown:
        last = shoe["rounds"][-1]
        hands = [last["dealer"], *(hand for seat in last["seats"] for hand in seat["hands"])]
        on_table = [card for hand in hands for card in hand["cards"]]
        assert len(set(on_table)) == len(on_table)
    assert game.show(seeded(1)).data == shown[0]


def test_a_round_that_outlasts_the_discards_too_is_void():
    rows = [
        f"{label}," + ",".join([cell] * 10)
        for label, cell in [("4+", "H"), ("soft 12+", "H"), ("22-AA", "P")]
    ]
    Path("wild.csv").write_text("\n".join([",2,3,4,5,6,7,8,9,T,A", *rows]))
    game = game_of("blackjack", decks=1, cut=1, players=7, max_hands=8, strategy="wild.csv")
    rounds_played = game.dealer.deal(seeded(20_000)).rounds
    assert set(rounds_played.tolist()) == {0, 1}


@st.composite
def rule_sets(draw):
    decks = draw(st.sampled_from([1, 1, 2, 6]))
    flags = ("hit_soft_17", "double_after_split", "resplit_aces", "hit_split_aces", "hole_card")
    rules = {flag: draw(st.booleans()) for flag in flags} | {
        "decks": decks,
        "cut": draw(st.sampled_from([1, 26 * decks, 52 * decks - 5, 52 * decks])),
        "burn": draw(st.integers(0, 3)),
        "players": (players := draw(st.sampled_from([1, 1, 1, 2, 4, 7]))),
        "others": draw(st.integers(0, min(4, 7 - players))),
        "double_on": draw(st.sampled_from(["any", "9-11", "10-11", "8-15", "11"])),
        "max_hands": draw(st.integers(1, 5)),
        "surrender": draw(st.sampled_from(["none", "late", "late", "early", "early-ten"])),
        "charlie": draw(st.sampled_from([None, None, None, 5, 6])),
        "blackjack_pays": draw(st.sampled_from(["3:2", "6:5", "7:5", "1:1"])),
        "strategy": draw(st.sampled_from(["basic"] * 5 + ["mimic-dealer"])),
        "count": draw(st.sampled_from(["hi-lo"] * 6 + ["none"] * 3 + list(TAGS))),
    }
    rules["original_bets_only"] = not rules["hole_card"] and draw(st.booleans())
    if rules["count"] != "none":
        rules["ramp"] = {"-1": 1, "1": draw(st.sampled_from([2, 1.75])), "3": 8}
        rules["base_bet"] = draw(st.integers(0, 2))
        rules["rounding"] = draw(st.sampled_from(["floor", "truncate", "none"]))
        rules["ace_adjust"] = draw(st.sampled_from([None, 2, 1.5]))
        spots = draw(st.sampled_from([{}, {"1": 2}, {"-2": 3, "0": 1, "2": 2}]))
        rules["spots"] = spots if players == 1 else {}
    if rules["count"] not in ("none", "ko"):
        rules["true_count"] = draw(st.sampled_from(["half-decks", "whole-decks", "exact"]))
        wongs = [None, None, {"enter": 1}, {"leave": -2}, {"enter": 2, "leave": -1}]
        rules["wong"] = draw(st.sampled_from(wongs))
    if rules["count"] == "hi-lo":
        rules["deviations"] = ["illustrious-18", "fab-4"][: 1 + (rules["surrender"] == "late")]
    if rules["count"] not in ("none", "hi-lo"):
        part = 0.25 * (rules["rounding"] == "none")
        rules["deviations"] = [
            {"play": "insure", "index": 1 + part},
            {"hand": 13, "dealer": 4, "play": "hit", "index": -part},
            {"hand": 15, "dealer": 7, "play": "stand", "index": part - 1, "below": True},
        ]
    return rules


@pytest.mark.parametrize("examples", [25, slow(100)])
def test_the_kernel_agrees_with_a_plain_player_round_by_round(examples):
    settings(max_examples=examples)(given(rule_sets(), st.integers(0, 2**32))(check_rounds))()


@pytest.mark.parametrize("true_count", ["half-decks", "exact"])
def test_the_ace_side_count_agrees_with_a_plain_player(true_count):
    rules = {"decks": 2, "burn": 1, "others": 0, "count": "hi-opt-2", "true_count": true_count}
    rules |= {"ace_adjust": 2, "ramp": {"2": 4, "5": 8}, "wong": {"enter": 0, "leave": -6}}
    rules["deviations"] = [{"hand": 16, "dealer": 10, "play": "stand", "index": 0}]
    for seed in range(4):
        check_rounds(rules, seed)


def test_doubling_on_any_range_of_hard_totals():
    def value(double_on):
        return cp.hand(tables("blackjack", double_on=double_on), "9 5", up=6)["plays"]

    assert "double" in value("9-15") and "double" in value(14) and "double" not in value("9 to 13")
    for text in "11-9", "3-11", "9-22", "soft":
        with pytest.raises(cp.InputError, match="double_on cannot be"):
            game_of("blackjack", double_on=text)
