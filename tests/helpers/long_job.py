"""A study or a parfor that lasts a few seconds, for the fault tests to disturb.

    python long_job.py KIND FOLDER [CLUSTER]

It notes each trial played in FOLDER.calls, and prints its result.
"""

import operator
import os
import signal
import sys
import time
from pathlib import Path

import cardsim_parallel as cp

CALLS = 1200


def trial(rng, sd):
    with Path(LOG).open("a") as log:
        log.write(".")
    if not os.environ.get("QUICK"):
        time.sleep(0.005)
    return rng.normal(0, sd)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
    kind, out, *cluster = sys.argv[1:]
    LOG = str(Path(f"{out}.calls").absolute())
    options = {"seed": 1, "out": out} | ({"cluster": cluster[0]} if cluster else {"workers": 2})
    if kind == "study":
        print(cp.study(trial, {"sd": [1, 2, 3]}, trials=CALLS // 3, keep=True, **options).rows)
    else:
        reduce = operator.add if kind == "reduce" else None
        print(cp.parfor(lambda i, rng: trial(rng, 1), CALLS, reduce=reduce, **options))
