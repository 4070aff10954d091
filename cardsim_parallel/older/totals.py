"""The totals of earlier releases. A study of 1.1.0 has none for each figure by itself."""

from dataclasses import replace

import numpy as np

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.stats.intervals import SKEWED_EVENTS
from cardsim_parallel.stats.tally import Tally


def with_empty_bins(stored: Tally, today: Tally) -> Tally:
    """Give each histogram the empty last bins that 1.0.0 did not store."""
    empty = {name: 0 * bins for name, bins in today.histograms.items()}
    return stored + Tally(histograms=empty)


def errors_need_figure_totals(stored: Tally, *, in_blocks: bool, is_pair: bool) -> bool:
    """Tell whether the errors of a study of 1.1.0 can be corrected only by playing it again."""
    if in_blocks or stored.failures.keys() & {"NaN", "infinity"}:
        return True
    if is_pair:
        return False
    for name, totals in stored.number_totals().items():
        mean = totals.estimate()
        if totals.is_share and not stored.is_whole(name):  # only its least and greatest can confirm
            return True
        if not totals.is_share and mean.value and mean.value > 0 and mean.se:
            events = (mean.value / mean.se) ** 2
            if events < min(SKEWED_EVENTS, stored.samples / 3) or (mean.span[0] or 0) < 0:
                return True
    return False


def tally_as_stored(replayed: Tally, stored: Tally) -> Tally:
    """Drop the log and the totals by figure if the stored study had none, since they are shown."""
    if stored.log is None:
        replayed = replace(replayed, log=None)
    if stored.by_figure is None:
        return replace(replayed, by_figure=None)
    return replayed


def rows_as_stored(rows: list[Bytes], played: Tally, stored: Tally) -> list[Bytes]:
    """Drop the kept values of trials that lack a figure, if the stored study did."""
    if not stored.trials or stored.by_figure is not None or played.by_figure is None:
        return rows
    kept = []
    for block in rows:
        if block.size:
            has_every_figure = np.isfinite(block.view("<f8")).all(axis=1)
            kept.append(block[has_every_figure])
    return kept
