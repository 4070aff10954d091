"""`indices`, and index plays as files."""

import functools
import itertools
from pathlib import Path

import pytest
from support import CONFIGS, SIGMAS, cli, cli_json, game_of, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.strategy.counting import builtin

HI_LO = CONFIGS / "blackjack_hilo.toml"
RAMP = {"1": 2, "2": 4, "3": 8, "4": 12}


@functools.cache
def hi_lo():
    return cp.indices(HI_LO)["indices"]


def by_play(plays):
    return {(x.get("hand"), x.get("dealer"), x["play"]): x["index"] for x in plays}


def paired_gain(rules, before, after, shoes):
    """The indices came from seed 0's shoes, so these are fresh."""
    config = tables("blackjack", shoes=shoes, **rules)
    row = cp.sweep(config, {"game.deviations": [before, after]}, compare=True, workers=1).rows[1]
    return row["ev_diff"], row["ev_diff_se"]


def test_hi_lo_is_within_one_of_the_published_indices():
    published = by_play(builtin()["deviations"]["illustrious-18"])
    published |= {("8", "6", "double"): 2, ("8", "5", "double"): 4, ("A8", "6", "double"): 1}
    found = by_play(hi_lo())
    assert {play: found[play] for play in published} == pytest.approx(published, abs=1)
    assert [play["play"] for play in hi_lo()[:2]] == ["insure", "stand"]
    assert all(a["gain"] >= b["gain"] > 0 for a, b in itertools.pairwise(hi_lo()))


@pytest.mark.slow
def test_hit_soft_17_and_surrender_are_within_one_too():
    found = by_play(cp.indices(HI_LO, set={"game.hit_soft_17": True})["indices"])
    published = {("16", "A", "stand"): 3, ("15", "A", "stand"): 5, ("10", "A", "double"): 3}
    assert {play: found[play] for play in published} == pytest.approx(published, abs=1)
    found = by_play(cp.indices(HI_LO, set={"game.surrender": "late"})["indices"])
    published = by_play(builtin()["deviations"]["fab-4"])
    assert {play: found[play] for play in published} == pytest.approx(published, abs=1)


@pytest.mark.slow
def test_fractional_indices_go_through_their_file_into_a_run():
    rules = {"decks": 1, "count": "hi-lo", "true_count": "exact", "rounding": "none", "ramp": RAMP}
    config = write_config(tables("blackjack", shoes=3000, deviations="mine.csv", **rules))
    found = cli_json("indices", config, "--out", "mine.csv")["indices"]
    assert by_play(found)[None, None, "insure"] == pytest.approx(1.4, abs=0.11)  # Cacarulo
    assert "exists" in refused("indices", config, "--out", "mine.csv", "--top", 1)
    from_file = cli_json("run", config, "--out", "out")
    assert cp.run(tables("blackjack", shoes=3000, deviations=found, **rules)).summary == from_file
    Path("mine.csv").unlink()
    cli("verify", "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "shoes"),
    [
        ({"count": "zen", "ramp": {"2": 2, "4": 4, "6": 8, "8": 12}}, 600_000),
        ({"count": "ko", "ramp": {"-4": 2, "-1": 6, "2": 12}}, 600_000),
        ({"count": "hi-lo", "ramp": {"1": 2, "3": 4}, "decks": 1, "cut": 32}, 2_000_000),
        ({"count": "hi-lo", "ramp": RAMP, "hole_card": False, "surrender": "early-ten"}, 600_000),
    ],
    ids=["zen", "ko", "one deck", "no hole card"],
)
def test_they_gain_about_what_they_promise(rules, shoes):
    found = cp.indices(tables("blackjack", **rules))
    gain, error = paired_gain(rules, [], found["indices"], shoes)
    assert gain > SIGMAS * error
    # The promise leaves out split hands, which are about a twentieth of all.
    assert found["gain"] - SIGMAS * error < gain < 1.05 * found["gain"] + SIGMAS * error


@pytest.mark.slow
def test_the_best_18_are_no_worse_than_the_illustrious_18():
    rules = {"count": "hi-lo", "ramp": RAMP}
    gain, error = paired_gain(rules, ["illustrious-18"], hi_lo()[:18], 2_000_000)
    assert gain > -2 * error


def test_what_indices_cannot_serve():
    assert "need a count" in refused("indices", CONFIGS / "blackjack_6deck.toml")
    assert "is for blackjack" in refused("indices", CONFIGS / "baccarat_8deck.toml")


PLAYS = [
    {"play": "insure", "index": 3},
    {"hand": "A8", "dealer": "6", "play": "double", "index": 1},
    {"hand": "13", "dealer": "2", "play": "hit", "index": -1},
    {"hand": "88", "dealer": "T", "play": "split", "index": 8, "below": True},
]


@pytest.mark.parametrize(
    "text",
    [
        "hand,dealer,play,index,below\n,,insure,3\nA8,6,double,1\n13,2,hit,-1\n88,T,split,8,true",
        "\ufeffMy plays\r\n\r\nPlay;Index;Hand;Dealer;Below;Gain\r\nInsurance;+3;;;;0,1\r\n"
        "D;1,0;A,8;6.0;FALSE;0,2\r\nHit;\u22121;hard 13;2;;\r\nSP;8;8,8;10;TRUE;\r\n;;;;;\r\nBy me",
        'hand\tdealer\tplay\tindex\tbelow\tnote\nany\tA\tinsure\t3\n"A,8"\t6\tdouble\t1\t\tgood\n'
        "13\t2\tstand\t-1\n8s\tK\tsplit\t8\tyes\n",
    ],
)
def test_a_file_of_index_plays_as_people_save_it(text):
    Path("plays.csv").write_bytes(text.encode())
    read, typed = (game_of("blackjack", count="zen", deviations=x) for x in ("plays.csv", PLAYS))
    assert read.player.indices == typed.player.indices


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("16,T,stand,0", "has no header"),
        ("hand,dealer,play,index\n16,T,stand,", "line 2: the index '' is not a number"),
        ("hand,dealer,play,index\n16 T stand 0", "line 2: has one cell"),
        ("hand,dealer,play,index\nA,8,6,double,1", "line 2: has more cells"),
        ("hand,dealer,play,index\n16,T,stnad,0", "did you mean stand"),
        ("hand,dealer,play,index\n16,T,stand,0.5", "line 2: the index 0.5 is a fraction"),
        ("hand,dealer,play,index\n16,X,stand,0", "line 2: dealer 'x' must be"),
        ("hand,dealer,play,index,below\n16,T,stand,0,maybe", "below is 'maybe'"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(text, cause):
    Path("plays.csv").write_text(text)
    with pytest.raises(cp.InputError, match=cause):
        game_of("blackjack", count="zen", deviations=["plays.csv"])
