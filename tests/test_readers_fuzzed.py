"""Whatever a reader is given, it gives a result or an InputError."""

import contextlib
import io
import tomllib
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from support import CONFIGS, DATA, seeded
from test_blackjack_charts import FORMS as CHARTS
from test_records import FORMS as RECORDS

from cardsim_parallel.casino.baccarat.records import read_records
from cardsim_parallel.casino.blackjack.chart import ROWS, read_chart
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.overrides import parse_set, parse_vary
from cardsim_parallel.registry import load_config
from cardsim_parallel.storage.checkpoint import read_checkpoint

SHIPPED = sorted(CONFIGS.glob("*.toml"))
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


@contextlib.contextmanager
def or_a_clear_error():
    try:
        yield
    except InputError as error:
        assert 10 < len(str(error)) < 1000


@settings(max_examples=300)
@given(damaged([path.read_text() for path in SHIPPED]))
def test_config_files(content):
    Path("config.toml").write_bytes(content)
    with or_a_clear_error():
        assert load_config("config.toml").trials >= 1


@settings(max_examples=600)
@given(
    st.sampled_from(SHIPPED), st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2)
)
def test_settings_that_load_also_play(path, overrides):
    with or_a_clear_error():
        config = load_config(tomllib.loads(path.read_text()), overrides)
        assert load_config(config.tables).tables == config.tables
        if config.game.cards_per_trial < 10**6:
            assert all(len(column) == 2 for column in config.game.play(seeded(2)).columns.values())


@settings(max_examples=300)
@given(damaged(["game.decks=6", "game.ramp={1=2},{2=4}", "a.b=[1,'x']"]))
def test_flags(content):
    for parse in (parse_set, parse_vary):
        with or_a_clear_error():
            assert "." in parse(content.decode(errors="replace"))[0]


@settings(max_examples=400)
@given(
    damaged([(DATA / "matlab" / "1deck_cut36.cards.txt").read_text()[:312], "Title\n1,0,9\n10;J"])
)
def test_cards_files(content):
    with or_a_clear_error():
        assert 0 < read_cards(content, 1, "values").sizes.max() <= 52


@settings(max_examples=600)
@given(damaged(list(CHARTS.values())))
def test_charts(content):
    with or_a_clear_error():
        assert len(read_chart(content)) == 10 * len(ROWS)


@settings(max_examples=1000)
@given(damaged(RECORDS))
def test_records(content):
    with or_a_clear_error():
        for _, letters in read_records(io.BytesIO(content), lambda notice: None):
            assert letters
            assert set(letters) <= set("BPT")


@settings(max_examples=200)
@given(st.data())
def test_checkpoints(data):
    stored = DATA / "format1" / "finished"
    Path("checkpoint.json").write_bytes(
        data.draw(damaged([(stored / "checkpoint.json").read_text()]))
    )
    with or_a_clear_error():
        assert read_checkpoint(Path()) == read_checkpoint(stored)
