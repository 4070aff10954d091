import io
import itertools
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import SEED, SIGMAS, assert_within, cli, cli_json, refused, tables
from typed_forms import RECORDS

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.records.analysis import analyze
from cardsim_parallel.casino.baccarat.records.reading import read_records
from cardsim_parallel.casino.baccarat.records.runs_test import runs_test
from cardsim_parallel.casino.game import RecordsReading


@pytest.mark.parametrize("text", RECORDS)
def test_every_form_gives_the_same_shoes(text):
    shoes = read_records(io.BytesIO(text.encode()), RecordsReading(lambda notice: None))
    assert [letters for _, letters in shoes] == ["BPPTB", "PBB"]


def test_analyze_counts_and_names_the_title_it_passed_over():
    Path("mine.txt").write_bytes("Résultats\nBPPTB\nPBTB\n".encode("cp1252"))
    found = cli_json("analyze", "mine.txt")
    assert (found["shoes"], found["hands"]) == (2, 9)
    assert [outcome["count"] for outcome in found["outcomes"].values()] == [4, 3, 2]
    assert found["streaks"] == {
        "banker": {"1": 2, "2": 1},
        "player": {"1": 1, "2": 1},
        "tie": {"1": 2},
    }
    result = cli("analyze", "mine.txt")
    assert "Line 1 is taken for a title" in result.stderr
    assert result.stdout.count("Verdict") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("BPPTB\nPBXB\n", "line 2: 'X' is not a result"),
        ("BPPXB\nPBB\n", "line 1: 'X'"),
        ("1,B,X\n2,P,B\n", "line 1: 'X'"),
        ("Banker,Playr,Tie\n", "line 1: 'PLAYR'"),
        ("BPB\nTotal: 3\n", "line 2"),
        ("1,B,,P\n", "line 1 has an empty cell"),
        ("#N/A,B,P,P\n2,P,B\n", "line 1: '#N/A'"),
        ("shoe,winner\n1,B\nn/a,P\n", "line 3: shoe 'n/a' follows '1'"),
        ("shoe,hand,winner\n1,1,BP\n", "line 2 adds several results"),
        ("date,shoe,result\nMon,1,BPPB\nTue,1,BBPP\n", "line 3 adds several results"),
        ("Shoe 1\nBPPB\nPPBB\nShoe 2\nBBPP\n", "line 4 is a heading"),
        ("B\nP\nB\n", "one result on each line"),
        ("shoe,winner\n1,B\n1,\n", "line 3 has no winner"),
        ("shoe,winner\n1,B\n2,P\n1,P\n", "line 4: shoe '1' comes up again"),
        ("shoe,hand,winner\n1,2,B\n1,1,P\n", "line 3: hand 1 comes after"),
        ("", "no results"),
        ("B\0P\0", "line 1 is not UTF-8"),
        pytest.param("B" * 1_000_001, "line 1 is past the limit", id="long"),
    ],
)
def test_an_unreadable_line_is_named(text, cause):
    Path("mine.txt").write_text(text)
    assert cause in refused("analyze", "mine.txt")


def runs_in(letters):
    return len(list(itertools.groupby(letters)))


def test_the_runs_test_is_exact_for_few_shoes():
    def orders(letters):
        return [runs_in(order) for order in set(itertools.permutations(letters))]

    totals = Counter(map(sum, itertools.product(orders("BBBBPPP"), orders("BBPP"), orders("BB"))))
    for runs in totals:
        tails = [
            sum(n for r, n in totals.items() if side(r)) for side in (runs.__ge__, runs.__le__)
        ]
        test = runs_test(runs, {(4, 3): 1, (2, 2): 1, (2, 0): 1, (0, 0): 1})
        assert test.p_value == pytest.approx(min(1, 2 * min(tails) / totals.total()))
    assert test.expected == pytest.approx(np.mean(list(totals.elements())))
    assert test.sd == pytest.approx(np.std(list(totals.elements())))


@pytest.mark.parametrize(("shoes", "samples"), [(10, 2000), (200, 1500)])
def test_fair_shoes_are_flagged_only_at_the_stated_rate(shoes, samples):
    score = cp.run(tables(shoes=shoes * samples), workers=1).score
    flagged = 0
    for sample in score.reshape(samples, shoes, -1):
        lines = [line.tobytes().translate(None, b"T ") for line in sample]
        counts = Counter((line.count(b"B"), line.count(b"P")) for line in lines)
        runs = sum(1 + line.count(b"BP") + line.count(b"PB") for line in lines)
        flagged += runs_test(runs, counts).verdict != "consistent"
    assert_within(flagged / samples, 0.05, (0.05 * 0.95 / samples) ** 0.5)


@pytest.mark.parametrize(("repeat", "verdict"), [(0.55, "streakier"), (0.45, "choppier")])
def test_unfair_shoes_are_flagged(repeat, verdict):
    changes = np.random.default_rng(SEED).random((100, 70)) > repeat
    lines = ["T".join("BP"[side] for side in shoe) for shoe in changes.cumsum(axis=1) % 2]
    test = analyze(enumerate(lines), 8, ties_break=False).data["runs_test"]
    assert (test["verdict"], test["runs"]) == (verdict, 100 + changes[:, 1:].sum())


@pytest.mark.slow
def test_a_large_score_is_read_in_flat_memory_and_looks_fair():
    peaks = []
    for shoes in (30_000, 30_000, 150_000):  # the first loads the kernels
        cp.run(tables(shoes=shoes), out=f"out{shoes}")
        tracemalloc.start()
        found = cli_json("analyze", f"out{shoes}/score.txt")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
    test = found["runs_test"]
    assert_within(test["runs"], test["expected"], test["sd"])
    for kind, length in itertools.product(("banker", "player", "tie"), "1234"):
        fair = found["fair_streaks"][kind][length]
        # Counts of the shortest streaks vary up to 1.25 times as much as Poisson's.
        assert abs(found["streaks"][kind][length] - fair) < SIGMAS * (1.25 * fair) ** 0.5
