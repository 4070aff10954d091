"""Sweeps, plots and the page."""

import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import CONFIGS, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.report import plots

HOSTILE = ["<script>alert(1)</script>", "=1+1", r"$\bad{$ & _x", "_hidden {{ 7*7 }}"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def drawn(monkeypatch):
    """Checks each figure as it is drawn, and collects their texts."""
    texts, draw = [], plots.draw_panels

    def checked(panels):
        figure = draw(panels)
        with rc_context(plots.STYLE):
            FigureCanvasAgg(figure).draw()
            left, bottom, right, top = figure.get_tightbbox().extents
        assert min(left, bottom) >= 0
        assert (np.array([right, top]) <= figure.get_size_inches()).all()
        assert all(axes.get_xlabel() and axes.get_ylabel() for axes in figure.axes)
        texts.extend(
            text.get_text().strip() for text in figure.findobj(lambda x: hasattr(x, "get_text"))
        )
        return figure

    monkeypatch.setattr(plots, "draw_panels", checked)
    return texts


@pytest.mark.parametrize(
    ("name", "pictures"),
    [
        ("baccarat_8deck", "convergence hands_per_shoe roads"),
        ("baccarat_ez", "convergence counts hands_per_shoe roads streaks waits"),
        ("baccarat_systems", "bankroll convergence systems"),
        ("blackjack_6deck", "convergence"),
        ("blackjack_hilo", "convergence edge_by_count"),
        ("blackjack_simple", "bankroll convergence"),
    ],
)
def test_each_config_gets_the_figures_that_fit(name, pictures, drawn):
    cli("run", CONFIGS / f"{name}.toml", "--shoes", 200, "--out", "out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert sorted(path.stem for path in Path("out").glob("*.png")) == pictures.split()
    assert page.count("data:image/png") == len(pictures.split())
    assert not re.search(r'(src|href)="(?!data:)|url\(|<script', page)
    assert "Seed 2018" in page
    assert drawn


def test_report_writes_the_same_page_again():
    cli("run", CONFIGS / "baccarat_8deck.toml", "--shoes", 200, "--out", "out")
    page = Path("out/report.html").read_bytes()
    Path("out/report.html").unlink()
    cli("report", "out")
    assert Path("out/report.html").read_bytes() == page


def hostile_run():
    trips = {"hands": 20, "paths": 1, "systems": [{"name": name} for name in HOSTILE]}
    cp.run(tables(shoes=30, trips=trips, output={"report": True}), out="out")


def test_names_stay_text(drawn):
    hostile_run()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "{{ 7*7 }}" in page
    assert set(HOSTILE) <= set(drawn)
    assert (
        next(csv.reader(Path("out/winnings.csv").read_text().splitlines()))[1] == "'=1+1 Player 1"
    )


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_report_opens_in_a_browser_and_fits_a_phone():
    hostile_run()
    Path("probe.html").write_text(
        """<iframe src="out/report.html" width="360" onload="const page = this.contentDocument;
        document.body.textContent = [
            [...page.images].filter(image => image.naturalWidth).length, page.scripts.length,
            [page.documentElement, ...page.querySelectorAll('.scroll')].every(
                box => box.scrollWidth <= box.clientWidth + 1
            ), page.querySelector('td').textContent
        ].join('|')"></iframe>"""
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags.split(), f"--user-data-dir={Path('profile').absolute()}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", Path("probe.html").absolute().as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{len(list(Path('out').glob('*.png')))}|0|true|&lt;script&gt;alert(1)" in shown


def test_a_sweep_is_one_run_for_each_combination_on_one_seed(drawn):
    config = tables("blackjack", shoes=300)
    del config["run"]["seed"]
    flags = ["--vary", "game.decks=1,6", "--vary", "game.blackjack_pays=3:2,6:5", "--workers", 2]
    printed = cli("sweep", write_config(config), *flags).stdout
    rows = list(csv.DictReader(Path("results/test_sweep/sweep.csv").read_text().splitlines()))
    combinations = [(row["game.decks"], row["game.blackjack_pays"]) for row in rows]
    assert combinations == [("1", "3:2"), ("1", "6:5"), ("6", "3:2"), ("6", "6:5")]
    for row, (decks, pays) in zip(rows, combinations, strict=True):
        alone = tables("blackjack", shoes=300, decks=int(decks), blackjack_pays=pays)
        summary = cp.run(alone, seed=int(rows[0]["seed"])).summary
        assert (float(row["ev"]), float(row["ev_se"])) == (
            summary["ev"],
            summary["se"],
        )
    assert cp.load("results/test_sweep/point-4").summary == summary
    assert "do not test differences" in " ".join(printed.split())
    assert "game.blackjack_pays = 6:5" in drawn
    assert Path("results/test_sweep/sweep.png").exists()


def test_a_sweep_checks_every_combination_first_and_destroys_nothing():
    config = write_config(tables(cut=200))
    assert "with game.decks = 1: " in refused("sweep", config, "--vary", "game.decks=8,6,1")
    assert "limit of 1,000" in refused(
        "sweep", config, *(f"--vary=run.{x}={'1,' * 40}2" for x in ("seed", "shoes"))
    )
    assert "also set" in refused("sweep", config, "--shoes", 5, "--vary", "run.shoes=1,2")
    assert not Path("results").exists()
    assert len(cli_json("sweep", config, "--vary", "game.decks=8,6")["rows"]) == 2
    assert "Moved" not in cli("sweep", config, "--vary", "game.decks=8,6").stderr
    assert "Moved" in cli("sweep", config, "--vary", "game.decks=8").stderr
    assert cp.load("results/test_sweep.1/point-2").summary["trials"] == 100
    assert "--force" in refused(
        "sweep", config, "--vary", "game.decks=6", "--out", "results/test_sweep"
    )
