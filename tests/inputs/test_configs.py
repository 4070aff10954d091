"""Configs, cards files and flags: forgiven where they are clear, refused by name where not."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import CONFIGS, DATA, MAIN, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.inputs.overrides import parse_vary

CLEAN = '[run]\nshoes = 100\nseed = 1\n[game]\nname = "baccarat"\n[output]\nreport = false\n'
BLACKJACK = CONFIGS / "blackjack_6deck.toml"
SHOES = (DATA / "matlab" / "1deck_cut36.cards.txt").read_text()
ONE_DECK = tables(decks=1, procedure="matlab")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("100", "1e2").replace("baccarat", "Baccarat"),
        CLEAN.replace("shoes", "trials").replace(
            "[output]", 'procedure = "Casino"\ndecks = 8.0\n[output]'
        ),
    ],
)
def test_configs_as_people_type_them(text):
    Path("typed.toml").write_bytes(text.encode())
    assert cli_json("run", "typed.toml") == cp.run(tables()).summary


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("shoes", "shoos"), "unknown key run.shoos; did you mean shoes?"),
        (CLEAN.replace("[output]", "[ouput]"), "did you mean output?"),
        (CLEAN.replace("baccarat", "bacarat"), "did you mean baccarat?"),
        (CLEAN.replace("shoes = 100\n", ""), "run.shoes is missing"),
        (CLEAN.replace("seed", "trials"), "two spellings"),
        (CLEAN.replace('name = "baccarat"', ""), "game.name is missing"),
        (CLEAN.replace("100", "1,000"), "line 2"),
        (CLEAN.replace('"baccarat"', "\u201cbaccarat\u201d"), "straight quotes"),
        (CLEAN.replace("100", "9" * 5000), "not valid TOML"),
        (CLEAN.replace("[run]\n", ""), "shoes must be, or stand under"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        ("#" * 1_000_001, "limit of 1 MB"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_configs(content, cause):
    Path("bad.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refused("run", "bad.toml")
    assert cause in message
    assert "bad.toml" in message
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        ("missing.toml", "", "missing.toml: cannot be read"),
        (MAIN, "--shoes 0", "run.trials: expected a whole number >= 1"),
        (MAIN, "--shoes 1.5", "not a whole number"),
        (MAIN, "--shoes 1e14", "run.trials"),
        (MAIN, "--shoes 1e13", "score.txt would need"),
        (MAIN, "--seed -1", "run.seed"),
        (MAIN, f"--seed {2**53}", "run.seed"),
        (MAIN, "--workers 0", "run.workers"),
        (MAIN, "--workers 5000", "run.workers"),
        (MAIN, "--set decks=6", "should look like game.decks=6"),
        (MAIN, "--set game.decks=1001", "game.decks"),
        (MAIN, "--set game.decks.x=1", "game.decks.x cannot be set"),
        (MAIN, "--set game.cut=405", "404 at most"),
        (MAIN, "--set game.procedure=matlb", "did you mean matlab?"),
        (MAIN, "--set game.streaks=yes", "expected true or false"),
        (MAIN, "--set run.precision=nan", "finite"),
        (MAIN, "--set game.bets=dragon8", "did you mean dragon7?"),
        (MAIN, "--set game.bets=['tie','Tie']", "two named 'tie'"),
        (MAIN, "--set game.bets={name='lucky6',pays=9}", "several pay-offs"),
        (MAIN, "--set game.bets={name='x',lines=[{pays=1,winer='tie'}]}", "did you mean winner?"),
        (
            MAIN,
            "--set game.bets={name='x',lines=[{pays=1,winner='tie',margin=1}]}",
            "can never pay",
        ),
        (MAIN, "--set game.counts={name='x',bet='tie'}", "needs trigger, tags"),
        (MAIN, "--set game.counts={name='dragon7',tags={X=1}}", "not for a rank"),
        (MAIN, "--records test.txt", "add a [trips] table"),
        (MAIN, "--cards test.txt --records test.txt", "not both"),
        (MAIN, "--cluster nowhere", "tcp://HOST:8786"),
        (MAIN, "--out test.txt", "cannot be a results folder"),
        (BLACKJACK, "--set game.players=8", "game.players"),
        (BLACKJACK, "--set game.cut=313", "past the 312 cards"),
        (BLACKJACK, "--set game.ramp.1=2", "no effect without a count"),
        (BLACKJACK, "--set game.count=zen --set game.deviations=illustrious-18", "Hi-Lo"),
        (BLACKJACK, "--set game.count=hilo --set game.deviations=fab-4", "surrender"),
        (BLACKJACK, "--set game.count=hilo --set game.ramp={x=2}", "game.ramp"),
        (BLACKJACK, "--set game.blackjack_pays=3:0", "a ratio such as"),
        (BLACKJACK, "--set game.strategy=basics", "choose basic"),
        (BLACKJACK, "--set game.strategy=none.csv", "none.csv: cannot be read"),
        (BLACKJACK, "--set game.base_bet=0", "nothing is ever bet"),
        (CONFIGS / "blackjack_simple.toml", "--set game.bet=3", "whole number of bets"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_flags(config, flags, cause):
    Path("test.txt").write_text("BPB")
    assert cause in refused("run", config, *flags.split())
    assert not Path("results").exists()


def by_value(text, ten):
    words = [{"A": "1"}.get(x[0], ten if x[0] in "TJQK" else x[0]) for x in text.split()]
    return "\n".join(" ".join(words[i : i + 52]) for i in range(0, len(words), 52))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SHOES.upper().replace("\n", "\r\n\r\n"),
        SHOES.replace("T", "10").replace(" ", ", ").replace("\n", ",,\r"),
        "sep=;\nMy shoes\n# one deck\n" + SHOES.replace(" ", ";"),
        ",".join(f"Card {n}" for n in range(1, 53)) + "\n" + SHOES.replace(" ", ","),
        SHOES.translate(str.maketrans("", "", "cdhs")).replace(" ", "\t"),
        SHOES.translate(str.maketrans("cdhs", "♣♦♥♠")),
        by_value(SHOES, "0"),
        by_value(SHOES, "10"),
    ],
    ids=range(8),
)
def test_cards_files_as_people_save_them(text):
    Path("cards.txt").write_bytes(text.encode())
    cli("run", write_config(ONE_DECK), "--cards", "cards.txt", "--out", "out")
    expected = (DATA / "matlab" / "1deck_cut36.score.txt").read_bytes()
    assert Path("out/score.txt").read_bytes() == expected.replace(b"\r", b"\n")


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (SHOES + "As Kd 4c 9h\n", "", "line 61: the shoe ends too soon"),
        (SHOES.replace("2c", "2x", 1), "", "line 1: '2x' is not a card"),
        ("\n" + SHOES.replace("2c", "Kd", 1), "", "line 2: has 2 of Kd"),
        ("5 " * 5, "", "line 1: has 5 of rank 5"),
        ("0 " * 17, "", "line 1: has 17 of value 10"),
        (
            by_value(SHOES, "0"),
            "--set game.bets=player-pair",
            "line 1: these settings need the ranks",
        ),
        (by_value(SHOES, "K"), "--set game.bets=perfect-pair", "need the suits"),
        (SHOES, "--shoes 61", "holds 60 shoes"),
        ("\n", "", "holds no shoes"),
        (SHOES.replace(" ", ",").replace("Kd", "", 1), "", "line 1: has an empty cell"),
        ("1," + SHOES[:120], "", "line 1: starts with a row number"),
    ],
    ids=range(11),
)
def test_bad_cards_files(text, flags, cause):
    Path("cards.txt").write_text(text)
    message = refused("run", write_config(ONE_DECK), "--cards", "cards.txt", *flags.split())
    assert cause in message
    assert "cards.txt" in message
    assert not Path("results").exists()


def test_shoes_asks_for_less_of_a_file():
    Path("cards.txt").write_text(SHOES)
    assert (
        cli_json("run", write_config(ONE_DECK), "--cards", "cards.txt", "--shoes", 7)["shoes"] == 7
    )


def test_vary_takes_toml_items_or_bare_words():
    assert parse_vary("game.decks=1, 2,6") == ("game.decks", [1, 2, 6])
    assert parse_vary("game.blackjack_pays=3:2,6:5")[1] == ["3:2", "6:5"]
    assert parse_vary("game.ramp={1=2,2=4},{1=8}")[1] == [{"1": 2, "2": 4}, {"1": 8}]


def test_init_lists_and_writes_the_shipped_configs():
    assert [x.split()[0] for x in cli("init").stdout.splitlines()] == sorted(
        x.stem for x in CONFIGS.iterdir()
    )
    cli("init", "baccarat_8deck")
    assert Path("baccarat_8deck.toml").read_bytes() == MAIN.read_bytes()
    Path("baccarat_8deck.toml").write_text("mine")
    assert "exists" in refused("init", "baccarat_8deck")
    assert Path("baccarat_8deck.toml").read_text() == "mine"
    assert "did you mean baccarat_ez" in refused("init", "baccarat-ez")
    assert cp.__version__ in cli("--version").stdout


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], ["numpy", "joblib"]),
        (
            ["run", str(MAIN), "--shoes=100", "--workers=2", "--set=output.report=false"],
            ["numba", "matplotlib"],
        ),
    ],
)
def test_slow_imports_stay_out_of_the_parent(arguments, absent):
    cp.run(MAIN, shoes=1)  # warms the cache
    code = "import sys, cardsim_parallel.cli as c; c.cli(sys.argv[1:], standalone_mode=False)"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    assert "click" in loaded.stdout.split()
    assert not set(absent) & set(loaded.stdout.split())
