"""Whatever a reader is given, it gives a result or an InputError."""

import io
import tomllib
from pathlib import Path

import published_forms as saved
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CONFIGS, DATA
from typed_forms import CHARTS, RECORDS

from cardsim_parallel.casino.baccarat.records.reading import read_records
from cardsim_parallel.casino.blackjack.chart import ROWS
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.game import RecordsReading
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.overrides import parse_set, parse_vary
from cardsim_parallel.registry import load_plan
from cardsim_parallel.storage.formats import read_job

SHIPPED = [path.read_text() for path in sorted(CONFIGS.glob("*.toml"))]
# Deriving a variant's strategy for each of hundreds of examples would take minutes.
SHIPPED = [
    text.replace('\nvariant = "', "\nstrategy = 'mimic-dealer'\nvariant = \"")
    if "blackjack" in text
    else text
    for text in SHIPPED
]
FINISHED = DATA / "format1" / "finished"
SCRAPS = [
    *"\n\r\t ,;\"'#=[]{}.-+0²٣\0",
    "10",
    "1e999",
    "9" * 30,
    "A",
    "bb",
    "shoe",
    "soft",
    "\ufeff",
]
KEYS = [
    "run.shoes",
    "run.seed",
    "run.precision",
    "run.cards",
    "game.name",
    "game.decks",
    "game.cut",
    "game.burn",
    "game.bets",
    "game.counts",
    "game.count",
    "game.ramp",
    "game.deviations",
    "game.blackjack_pays",
    "game.strategy",
    "game.bet",
    "game.bankroll",
    "game.players",
    "game.initial_count",
    "game.true_count",
    "trips.hands",
    "trips.systems",
    "trips.paths",
    "trips.systems.0.bet",
    "trips.systems.0.ramp",
    "trips.systems.0.progression",
    "output.line_ending",
]
WORDS = st.sampled_from(
    ["", "tie", "dragon7", "hi-lo", "ko", "running", "3:2", "16", "A", "a.csv", "stand"]
)
FIELDS = st.sampled_from(
    [
        *[
            "name",
            "pays",
            "lines",
            "bet",
            "tags",
            "trigger",
            "winner",
            "play",
            "index",
            "hand",
            "dealer",
            "1",
            "A",
            "BB",
        ]
    ]
)
SCALARS = st.one_of(
    WORDS, st.booleans(), st.integers(-3, 60), st.integers(), st.floats(), st.text(max_size=4)
)
VALUES = st.recursive(
    SCALARS,
    lambda x: st.lists(x, max_size=3) | st.dictionaries(FIELDS, x, max_size=4),
    max_leaves=6,
)


@st.composite
def damaged(draw, samples):
    content = draw(st.sampled_from(samples)).encode()
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        scrap = draw(st.sampled_from(SCRAPS).map(str.encode) | st.binary(max_size=3))
        content = content[:start] + scrap + content[start + draw(st.integers(0, 6)) :]
    return content


def accepted(read, *arguments):
    """What the reader gives, or None if it refuses with a clear error. Only it may raise one."""
    try:
        return read(*arguments)
    except InputError as error:
        assert 10 < len(str(error)) < 1000
        return None


def fuzz(examples, *strategies):
    """Run a check that returns whether its input was accepted. Some must be, and some not."""

    def decorate(check):
        def test():
            verdicts = set()

            @settings(max_examples=examples)
            @given(st.tuples(*strategies))
            def run(arguments):
                verdicts.add(bool(check(*arguments)))

            run()
            assert verdicts == {True, False}

        return test

    return decorate


@fuzz(300, damaged(SHIPPED))
def test_config_files(content):
    Path("config.toml").write_bytes(content)
    if plan := accepted(load_plan, "config.toml"):
        assert load_plan(plan.tables).tables == plan.tables
    return plan


@pytest.mark.slow
@fuzz(
    800,
    st.sampled_from(SHIPPED),
    st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2),
)
def test_settings_that_load_also_play(text, overrides):
    if plan := accepted(load_plan, tomllib.loads(text), overrides):
        assert load_plan(plan.tables).tables == plan.tables
        if plan.cost.seconds < 0.01:
            batch = plan.simulation.play(range(2))
            assert plan.simulation.summarize(batch.tally(range(2))).figures
    return plan


@fuzz(300, damaged(["game.decks=6", "game.ramp={1=2},{2=4}", "a.b=[1,'x']"]))
def test_flags(content):
    parsed = [
        accepted(parse, content.decode(errors="replace")) for parse in (parse_set, parse_vary)
    ]
    assert all("." in key for key, _ in filter(None, parsed))
    return any(parsed)


@fuzz(
    400,
    damaged([(DATA / "matlab" / "1deck_cut36.cards.txt").read_text()[:312], "Title\n1,0,9\n10;J"]),
)
def test_cards_files(content):
    if shoes := accepted(read_cards, content, Pack(1), "values"):
        assert 0 < shoes.sizes.max() <= 52
    return shoes


@fuzz(600, damaged([*CHARTS.values(), *saved.CHARTS.values()]))
def test_charts(content):
    if chart := accepted(read_chart, content):
        assert len(chart) == 10 * len(ROWS)
    return chart


@fuzz(1000, damaged([*RECORDS, *saved.RECORDS.values()]))
def test_records(content):
    shoes = accepted(list, read_records(io.BytesIO(content), RecordsReading(lambda notice: None)))
    for _, letters in shoes or ():
        assert letters
        assert set(letters) <= set("BPT")
    return shoes


@fuzz(200, damaged([(FINISHED / "checkpoint.json").read_text()]))
def test_checkpoints(content):
    Path("checkpoint.json").write_bytes(content)
    if checkpoint := accepted(read_job, Path()):
        assert checkpoint == read_job(FINISHED)
    return checkpoint
