"""Prints how often each kind of 95% interval holds the truth, and fails if that is too seldom.

Words after the command choose the cases whose names have them. `-v` lists every figure.
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from analysis_cases import ANALYSIS_CASES
from coverage_cases import CASES, SEEDS, Case
from joblib import Parallel, delayed

LEAST, MOST = 0.93, 0.97  # four standard errors each way
# A run this many times as long, on another seed, is the truth where no exact one is known.
LONGER = 2000
MAIN_KEYS = ("value", "ev", "share", "mean", "units")  # a bare `se` is the error of one of these


def intervals(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, tuple]]:
    """Each figure that has an error, by dotted key: its value and its interval."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from intervals(value, f"{prefix}{key}.")
            continue
        is_main = key in MAIN_KEYS and "se" in table
        error = table["se"] if is_main else table.get(f"{key}_se")
        if table.get(f"{key}_low") is not None:
            low, high = table[f"{key}_low"], table[f"{key}_high"]
        elif ends := table.get(f"{key}_interval"):
            low, high = ends
        elif error is not None and value is not None:
            low, high = value - 1.96 * error, value + 1.96 * error
        else:
            continue
        yield prefix + key, (value, low, math.inf if high is None else high)


def truths_of(case: Case) -> Mapping[str, float]:
    if case.truths:
        return case.truths
    found = intervals(case.play(SEEDS, case.trials * LONGER))
    return {
        key: value
        for key, (value, low, high) in found
        if key.startswith(case.only) and value and low < high
    }


def coverage(case: Case, seeds: int) -> dict[str, float]:
    """For each figure, the share of the seeds that gave an interval in which it held the truth."""
    truths, given, held = truths_of(case), Counter(), Counter()
    for seed in range(seeds):
        for key, (_, low, high) in intervals(case.play(seed, case.trials)):
            if key in truths:
                given[key] += 1
                held[key] += low <= truths[key] <= high
    return {key: held[key] / given[key] for key in truths if given[key] > seeds / 2}


def passes(case: Case, shares: Mapping[str, float]) -> bool:
    if case.kind == "limit":
        return True
    return min(shares.values()) >= LEAST and (case.kind == "safe" or max(shares.values()) <= MOST)


def main() -> None:
    words = [word for word in sys.argv[1:] if word != "-v"]
    cases = CASES + ANALYSIS_CASES
    if words:
        cases = [case for case in cases if any(word in case.name for word in words)]
    found = Parallel(-1, return_as="generator")(
        delayed(coverage)(case, case.seeds) for case in cases
    )
    print("| Case | Trials | Figures | Covered, % | Should cover |\n|---|--:|--:|--:|---|")
    should = {"usual": "93 to 97", "safe": "93 or more", "limit": "A known limit"}
    failed = []
    for case, shares in zip(cases, found, strict=True):
        ends = dict.fromkeys(f"{100 * pick(shares.values()):.1f}" for pick in (min, max))
        cells = [case.name, f"{case.trials:,}", len(shares), " to ".join(ends), should[case.kind]]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        if "-v" in sys.argv:
            print(", ".join(f"{key} {100 * share:.1f}" for key, share in shares.items()))
        if not passes(case, shares):
            failed.append(case.name)
    sys.exit(f"Outside their bounds: {'; '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
