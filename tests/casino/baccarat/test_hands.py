import itertools
from pathlib import Path

import numpy as np
import pytest
from plain_baccarat import plain_hand
from support import (
    DATA,
    MAIN,
    SEED,
    arranged,
    assert_within,
    cli,
    cli_json,
    game_of,
    seeded,
    tables,
)

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.rules import finish_hand
from cardsim_parallel.casino.cards.shoes import FileShoes, ShoeSource


def plain_shoe(points, procedure, cut):
    """The procedures as their description reads."""
    ten = (0, 1) if procedure == "matlab" else (0,)
    gone = 0 if procedure == "plain" else 1 + (10 if points[0] in ten else points[0])
    letters, warned = "", False
    while not (procedure == "plain" and gone >= cut):
        last = gone >= cut if procedure == "casino" else gone == cut - 1 or warned
        warned = gone >= cut - 5
        result = plain_hand(points[gone : gone + 6])
        letters, gone = letters + result.winner[0].upper(), gone + result.cards
        if last and procedure != "plain":
            break
    return letters


def test_every_cell_of_the_drawing_rules():
    for player, banker, fifth, sixth in itertools.product(range(10), repeat=4):
        expected = plain_hand([player, banker, 0, 0, fifth, sixth])
        assert finish_hand(player, banker, fifth, sixth) == expected


def test_the_kernel_agrees_with_the_plain_rule_on_every_six_cards():
    points = np.array(list(itertools.product(range(10), repeat=6)))
    cards, rows = ((points - 1) % 10).astype(np.uint8), len(points)
    shoes = ShoeSource(SEED, FileShoes(cards, np.full(rows, 6), np.arange(rows))).shoes(range(rows))
    dealer = game_of(decks=1, cut=1, procedure="plain").dealer
    totals = np.array(list(itertools.product(range(10), repeat=4)))
    expected = np.array([plain_hand([p, b, 0, 0, x, y]) for p, b, x, y in totals.tolist()])
    place = (points[:, 0] + points[:, 2]) % 10 * 1000 + (points[:, 1] + points[:, 3]) % 10 * 100
    found = np.array(dealer.tables.results)[dealer.deal(shoes).results[:, 0]]
    assert (found == expected[place + 10 * points[:, 4] + points[:, 5]]).all()


@pytest.mark.parametrize("procedure", ["casino", "matlab", "plain"])
@pytest.mark.parametrize(("decks", "cut"), [(8, 400), (8, 404), (1, 40), (1, 12), (2, 1), (1, 6)])
def test_procedures(procedure, decks, cut):
    score = cp.run(tables(shoes=203, decks=decks, cut=cut, procedure=procedure)).score
    points = np.minimum(seeded(203).deal(decks) % 13 + 1, 10) % 10
    expected = [plain_shoe(shoe, procedure, cut).ljust(13 * decks) for shoe in points.tolist()]
    assert [line.tobytes().decode() for line in score] == expected


@pytest.mark.parametrize(("decks", "cut"), [(1, 36), (6, 296), (8, 400)])
def test_the_matlab_programs_score_files_byte_for_byte(decks, cut):
    case = DATA / "matlab" / f"{decks}deck_cut{cut}"
    settings = [
        f"game.decks={decks}",
        f"game.cut={cut}",
        "output.line_ending=cr",
        "output.report=false",
    ]
    cli(
        "run",
        MAIN,
        "--cards",
        f"{case}.cards.txt",
        "--out",
        "out",
        *(f"--set={x}" for x in settings),
    )
    assert Path("out/score.txt").read_bytes() == Path(f"{case}.score.txt").read_bytes()


@pytest.mark.parametrize(
    ("procedure", "mean", "sd"), [("casino", 80.876, 1.617), ("matlab", 80.5977, 1.592)]
)
def test_hands_a_shoe(procedure, mean, sd):
    shoes = 300_000
    found = cp.run(tables(shoes=shoes, procedure=procedure), workers=1).summary["hands_per_shoe"]
    assert_within(found["mean"], mean, found["se"], sd / 1000)  # the reference: a million shoes
    assert_within(found["se"] * shoes**0.5, sd, sd / (2 * shoes) ** 0.5, sd / 2e6**0.5)


def test_shares_match_the_matlab_run():
    outcomes = cp.run(tables(shoes=500_000, procedure="matlab"), workers=1).summary["outcomes"]
    for name, count in {"banker": 36967725, "player": 35961327, "tie": 7668609}.items():
        share, se = outcomes[name]["share"], outcomes[name]["se"]
        assert_within(share, count / 80597661, se, se / 2**0.5)


def test_the_summary_opens_with_the_five_lines():
    text = cli("run", MAIN, "--shoes", 1000, "--set", "output.report=false").stdout
    score = Path("results/baccarat_8deck/score.txt").read_text()
    b, p, t = map(score.count, "BPT")
    assert text.splitlines()[:5] == [
        "Shoes played: 1000 (8 deck)",
        f"Hands played: {b + p + t}",
        f"Banker wins: {b} ({100 * b / (b + p + t):.2f}%)",
        f"Player wins: {p} ({100 * p / (b + p + t):.2f}%)",
        f"Ties: {t} ({100 * t / (b + p + t):.2f}%)",
    ]
    assert all(word in text for word in ("Seed: 2018", "Std error", "hands/s", "results"))
    assert {len(line) for line in score.split("\n")} == {104, 0}


def test_show_gives_the_cards_of_that_line():
    cli("run", MAIN, "--shoes", 70_000, "--out", "out", "--set", "output.report=false")
    lines = Path("out/score.txt").read_text().splitlines()
    for number in (1, 65_537, 70_000):
        shown = cli_json("show", "out", "--shoe", number)
        points = ["A23456789".find(card[0]) + 1 for card in shown["cards"]]
        assert len(points) == 416
        assert plain_shoe(points, "matlab", 400) == lines[number - 1].rstrip() == shown["score"]
        first = shown["hands"][0]
        assert shown["cards"][len(shown["burned"]) :][:2] == [
            first["player"][0],
            first["banker"][0],
        ]
    assert "Big road" in cli("show", "out", "--trial", 5).stdout


def test_third_cards_go_to_the_right_side():
    game = game_of(decks=1, cut=1, procedure="plain")
    (hand,) = game.show(arranged("6c 2d Kc Kd 5h 9s")).data["hands"]
    assert (hand["player"], hand["banker"]) == (["6c", "Kc"], ["2d", "Kd", "5h"])
    (hand,) = game.show(arranged("3c 2d Kc Kd 5h 9s")).data["hands"]
    assert (hand["player"], hand["banker"]) == (["3c", "Kc", "5h"], ["2d", "Kd", "9s"])
