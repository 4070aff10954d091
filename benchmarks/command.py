"""Whole commands, in real processes: the main job, memory, the report and trips."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from timing import CONFIGS, compare, report, seconds, yardstick

MILLION = 1_000_000
SIX_SYSTEMS = (
    'trips={hands=800, table_max=500, systems=[{name="flat", bet="banker"}, '
    '{progression="martingale", bet="player"}, {progression="paroli", bet="follow"}, '
    '{progression="fibonacci", bet="player"}, {progression="labouchere", bet="opposite"}, '
    '{progression="oscars-grind", bet="banker"}]}'
)


def command(config: Path, out: Path, *flags: object) -> list[str]:
    words = ["run", config, "--out", out, "--force", "--quiet", "--set=output.report=false", *flags]
    return [sys.executable, "-m", "cardsim_parallel", *map(str, words)]


def timed(config: Path, *flags: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        words = command(config, Path(out), *flags)
        return seconds(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL))


def playing(config: Path, trials: int, *flags: object) -> float:
    """Start-up aside: the time for so many trials beyond the first thousand."""
    return timed(config, f"--trials={trials + 1000}", *flags) - timed(
        config, "--trials=1000", *flags
    )


def peak_megabytes(config: Path, *flags: object) -> float:
    """The most that any one process held, sampled 50 times a second."""
    peak = 0
    with tempfile.TemporaryDirectory() as out:
        parent = psutil.Popen(command(config, Path(out), *flags), stdout=subprocess.DEVNULL)
        while parent.poll() is None:
            try:
                peak = max(peak, *(x.memory_info().rss for x in [parent, *parent.children()]))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
        if parent.returncode or not json.loads(Path(out, "summary.json").read_text())["complete"]:
            raise RuntimeError("the run failed")
    return peak / 1e6


def main_job() -> None:
    config = CONFIGS / "baccarat_8deck.toml"
    timed(config, "--set=output.report=true")  # fills the caches
    ratio, numpy, ours = compare(lambda: MILLION * yardstick(repeats=100), lambda: timed(config), 9)
    report("The million-shoe command", f"{ratio:.1f}x ({ours:.2f} against {numpy:.2f} s)")
    extra = [timed(config, "--set=output.report=true") - timed(config) for _ in range(7)]
    report("The report", f"adds {statistics.median(extra):.2f} s")
    small, large = (peak_megabytes(config, f"--shoes={n * MILLION}") for n in (1, 10))
    report("Peak memory at 1M and 10M shoes", f"{small:.0f} and {large:.0f} MB")


def trips() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # With no bankroll to lose, every system plays all 800 hands.
        config = Path(folder, "trips.toml")
        config.write_text(f'run.seed = 1\ngame.name = "baccarat"\n{SIX_SYSTEMS}\n')
        timed(config, "--trials=1")
        ratio, numpy, ours = compare(
            lambda: MILLION * yardstick(repeats=100),
            lambda: playing(config, 100_000, "--workers=2"),
            5,
        )
        report("100,000 trips, six systems", f"{ratio:.1f}x ({ours:.2f} against {numpy:.2f} s)")
        small, large = (peak_megabytes(config, f"--trials={n}") for n in (100_000, 500_000))
        report("Peak memory at 100,000 and 500,000 trips", f"{small:.0f} and {large:.0f} MB")


if __name__ == "__main__":
    main_job()
    trips()
