"""What each command does with a variant, and the rules that are refused."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from arranged_rounds import outcome
from support import CONFIGS, assert_within, cli, cli_json, game_of, refused, seeded, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.bets.counting import true_counts
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart
from cardsim_parallel.casino.cards.text import CODES, RANKS

SPANISH = CONFIGS / "blackjack_spanish21.toml"
FREE_BET = CONFIGS / "blackjack_free_bet.toml"
MIMIC = {"strategy": "mimic-dealer"}


def chart_with(*rows):
    """A file with ordinary basic strategy, and then these rows."""
    text = cli("chart", CONFIGS / "blackjack_6deck.toml").stdout
    Path("mine.csv").write_text(text + "\n".join(rows))
    return {"strategy": "mine.csv"}


def test_a_dealers_22_pushes_all_but_a_blackjack_and_a_bust():
    assert outcome("K 6 Q 6 K", dealer_22="push") == ("KQ", 0)
    assert outcome("K 6 Q 7 K", dealer_22="push") == ("KQ", 1)
    assert outcome("K 6 Q 6 K") == ("KQ", 1)


def test_a_free_bet_wins_as_usual_and_costs_nothing():
    rules = {"variant": "free-bet"}
    assert outcome("6 K 5 9 K", **rules) == ("65K", 2)
    assert outcome("6 K 5 9 2", **rules) == ("652", -1)
    assert outcome("8 K 8 Q K K", **rules) == ("8K 8K", -1)
    assert outcome("8 K 8 9 K 3 K", **rules) == ("8K 83K", 1)


def test_a_rescue_gives_up_what_was_at_stake_before_the_last_double():
    rules = {"double_rescue": True, "redoubles": 1}
    rules |= chart_with("hard 12-16 if doubled" + ",R" * 10, "hard 11 if doubled" + ",D" * 10)
    assert outcome("6 5 5 K 2", **rules) == ("652", -1)
    assert outcome("5 5 4 K 2 3", **rules) == ("5423", -2)
    assert outcome("5 5 4 K 2 9 3", **rules) == ("5429", 4)


def test_the_first_bonus_that_holds_pays():
    rules = {"variant": "spanish-21"}
    assert outcome("6s K 7s Q 8s", **rules) == ("6s7s8s", 3)
    assert outcome("6d K 7d Q 8d", **rules) == ("6d7d8d", 2)
    assert outcome("6d K 7d Q 8s", **rules) == ("6d7d8s", 1.5)
    assert outcome("As K Kd A", **rules) == ("AsKd", 1.5)
    assert outcome("6 K 5 Q K", **rules) == ("65K", 2)
    assert outcome("Ad K Kd A", variant="super-fun-21") == ("AdKd", 2)
    assert outcome("As K Kd A", variant="super-fun-21") == ("AsKd", 1)


def test_a_variant_is_stored_as_its_rules_and_any_key_overrides_it():
    settings = game_of("blackjack", variant="Free Bet", dealer_22="bust", decks=8, **MIMIC).settings
    assert (settings["decks"], settings["free_doubles"]) == (8, "9-11")
    assert not {"variant", "dealer_22", "bonuses"} & set(settings)
    assert game_of("blackjack", **settings).settings == settings
    no_surrender = game_of("blackjack", variant="super-fun-21", surrender="none", **MIMIC)
    assert not no_surrender.rules.surrender_any_cards


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"variant": "pontoon"}, "game.variant cannot be 'pontoon'"),
        ({"surrender_any_cards": True}, "has no effect without surrender"),
        ({"free_splits": True, "max_hands": 1}, "has no effect with max_hands = 1"),
        ({"variant": "free-bet", "double_on": "10-11"}, "does not let you double"),
        ({"free_doubles": "soft"}, "free_doubles cannot be"),
        ({"deck": "spanish", "cut": 300}, "past the 288 cards"),
        (
            {"variant": "spanish-21", "hole_card": False, "original_bets_only": True},
            "original_bets_only cannot go with bonuses that win always",
        ),
        (
            {"variant": "free-bet", "count": "hi-lo", "deviations": ["illustrious-18"]},
            "holds indices for ordinary blackjack",
        ),
        ({"bonuses": [{"total": 21, "pays": 1}, {"hand": "777", "pays": 3}]}, "an earlier line"),
        ({"bonuses": [{"hand": "6 7 8", "total": 20, "pays": 2}]}, "can never pay"),
        ({"bonuses": [{"hand": "2 3 4 5", "pays": 2}]}, "two or three cards"),
        ({"bonuses": [{"cards": 5, "suited": True, "pays": 2}]}, "two or three cards"),
        ({"bonuses": [{"cards": "many", "pays": 2}]}, "cards cannot be 'many'"),
        ({"bonuses": [{"up": "7s", "pays": 2}]}, "value alone"),
        ({"bonuses": [{"total": 21, "pays": 5000}]}, "from 0 to 1,000"),
        ({"bonuses": [{"total": 21, "pays": 1.001}]}, "common denominator"),
    ],
    ids=str,
)
def test_rules_that_cannot_be_right_are_refused(rules, cause):
    with pytest.raises(cp.InputError, match=cause):
        game_of("blackjack", **rules, **MIMIC)


def test_a_bonus_or_a_row_that_these_rules_never_reach_gets_a_notice():
    rules = {"charlie": 5, "bonuses": [{"cards": 6, "pays": 2}]}
    notices = game_of("blackjack", **rules, **chart_with("16 if free" + ",H" * 10)).labels.notices
    assert "bonuses[0] never pays" in notices[0] and "not used: hard 16 if free" in notices[1]


@pytest.mark.parametrize(
    "rules",
    [
        {"variant": "spanish-21", "redoubles": 2},
        {"variant": "free-bet", "double_rescue": True, "double_any_cards": True},
        {"variant": "super-fun-21"},
        {"charlie": 5},
    ],
    ids=str,
)
def test_a_chart_that_was_written_reads_back_the_same(rules):
    game = game_of("blackjack", **rules)
    sheet = game.strategy_chart()
    for delimiter in ",;\t":
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([sheet.header, *sheet.rows])
        assert read_chart(text.getvalue().encode()) == game.chart
    assert len(game.chart) > 380


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("16 if long" + ",H" * 10, "write 16 if 4\\+ cards"),
        ("88 if free" + ",H" * 10, "write hard 16 if free"),
        ("77 if 7 7 7 possible" + ",P" * 10, "only the plain row says when to split"),
    ],
)
def test_an_exception_that_cannot_be_read(row, cause):
    with pytest.raises(cp.InputError, match=cause):
        game_of("blackjack", **chart_with(row))


def test_the_card_shows_the_exceptions():
    card = game_of("blackjack", variant="spanish-21").card()
    assert card.blocks["Hard"]["17"][6] == ("S", "yellow", ["H 6+"])
    assert card.blocks["Hard"]["14"][2].remarks == ["H 4+", "H *"]
    assert "*, 6 7 8 is possible" in card.note
    assert [cell.text for cell in card.blocks["Dbld"]["17"]][-2:] == ["S", "R"]
    blocks = game_of("blackjack", variant="free-bet").card().blocks
    assert (blocks["Hard"]["17+"][6].text, blocks["Free"]["17"][6].text) == ("S", "H")


def test_a_spanish_shoe_has_no_ten_spots_and_its_counts_end_at_zero():
    count = {"name": "mine", "bet": "perfect-pairs", "trigger": 1, "tags": {"5": 3, "T": -1}}
    rules = {"count": "hi-lo", "true_count": "exact", "side_counts": [count]}
    game = game_of("blackjack", deck="spanish", **rules, **MIMIC)
    shoes = seeded(1)
    cards = shoes.shuffled(game.pack, 288, CODES)[0]
    assert np.bincount(cards).tolist() == ([6] * 9 + [0] + [6] * 3) * 4
    assert (game.count.initial, game.show(shoes).data["rounds"][0]["count"]) == (-24, -4)
    dealt = game.dealt_hands(shoes)
    seen = int(dealt.played.starts[0, 5])
    tags = game_of("blackjack", side_counts=[count | {"tags": {"5": 1}}]).book.counts[0].tags
    fives_left = (cards[seen:] % 13 == RANKS.index("5")).sum()
    assert true_counts(tags, dealt, game.pack)[0, 5] == pytest.approx(
        -fives_left * 48 / (288 - seen)
    )
    Path("cards.txt").write_text("Td 5c 6c 7c 8c")
    assert "a Spanish deck lacks" in refused("run", SPANISH, "--cards", "cards.txt")


@pytest.mark.slow
def test_exported_shoes_replay_to_the_same_result_and_a_folder_goes_on():
    first = cli_json("run", SPANISH, "--shoes", 40, "--out", "out")
    cli("export", "out", "--shoes", "1-40", "--out", "rounds.csv")
    assert "pays 3:2" in Path("rounds.csv").read_text()
    again = cli_json("run", "out/config.toml", "--cards", "rounds.csv", "--out", "again")
    assert again["ev"] == first["ev"]
    assert "Verified" in cli("verify", "out").stdout


@pytest.mark.slow
def test_indices_are_found_for_a_variant_and_gain_what_they_say():
    rules = {"variant": "spanish-21", "count": "hi-lo", "ramp": {"-2": 4, "0": 12}}
    found = cp.indices(tables("blackjack", **rules), top=60, out="indices.csv")
    assert any(" if " in play.get("hand", "") for play in found["indices"])
    config = tables("blackjack", shoes=1_000_000, **rules)
    rows = cp.sweep(config, {"game.deviations": [[], ["indices.csv"]]}, compare=True).rows
    # The search is by average shoes, so a quarter of the gain is allowed for as well.
    assert_within(rows[1]["ev_diff"], found["gain"], rows[1]["ev_diff_se"], found["gain"] / 16)
    assert rows[1]["ev_diff"] > 4 * rows[1]["ev_diff_se"]


def test_trips_take_the_same_rounds_with_a_large_bonus():
    bonus = {"hand": "K Q", "pays": 1000, "wins": "at-once"}
    rules = {"variant": "free-bet", "bonuses": [bonus], "blackjack_pays": "151:100", **MIMIC}
    game = game_of("blackjack", **rules)
    shown = game.show(seeded(4).take(slice(0, 1))).data["rounds"]
    nets = [played["seats"][0]["net"] for played in shown]
    assert game.play(seeded(1)).columns["net"][0] / 100 == pytest.approx(sum(nets))
    assert game.dealer.deal(seeded(50)).nets.max() >= 100_000
    trips = {"bankroll": 100, "hands": len(nets)}
    summary = cp.run(tables("blackjack", shoes=1, trips=trips, **rules)).summary
    assert next(iter(summary["systems"].values()))["mean_net"] == pytest.approx(sum(nets))


@pytest.mark.slow
def test_a_sweep_over_variants_and_protect_on_a_spanish_deck():
    vary = {"game.variant": ["none", "free-bet"], "game.dealer_22": ["bust", "push"]}
    rows = cp.sweep(tables("blackjack", shoes=20_000), vary).rows
    assert [round(row["ev"] / 0.07) for row in rows] == [0, -1, 1, 0]
    config = tables("blackjack", deck="spanish", side_bets=["lucky-ladies"], **MIMIC)
    found = cp.protect(config, "lucky-ladies", shoes=200)
    tags = found["counts"][0]["tags"]
    assert len(tags) == 10 and sum(tags[:9]) + 3 * tags[9] == 0 and any(tags)
