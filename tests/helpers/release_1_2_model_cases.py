"""Folders of 1.2.0 whose function uses an installed package, or a captured network.

`python release_1_2_model_cases.py CASE FOLDER TRIALS WORKERS` stores one, or goes on in it, and
prints its results. Run it in an empty folder. The networks need PyTorch.
"""

import copy
import json
import sys

import numpy as np
from installing import install

import cardsim_parallel as cp

WARD = """
import numpy as np

arrivals = np.random.default_rng(0)

class g:
    nurses = 1

def wait(load, surge=False):
    return (load + (arrivals.random() if surge else 0)) / g.nurses
"""


def uniform(rng):
    """Raw words alone, since NumPy promises no more across its versions."""
    return int(rng.bit_generator.random_raw()) / 2**64


def clinic():
    """Its package has a generator whose name sorts before that of the captured one."""
    sys.path.insert(0, str(install("frozen_ward", WARD)))
    from frozen_ward import g, wait

    g.nurses = 3
    noise = np.random.default_rng(0)
    return lambda rng: wait(uniform(rng) + uniform(noise))


def network(is_copied):
    import torch

    net = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
    torch.nn.init.ones_(net.weight)

    def trial(rng):
        model = copy.deepcopy(net) if is_copied else net
        with torch.no_grad():
            model.weight += uniform(rng)
        return model.weight.item()

    return trial


def play(case, **options):
    if case == "installed-loop":
        trial = clinic()
        return cp.parfor(lambda i, rng: trial(rng), options.pop("trials"), **options)
    if case == "installed":
        return cp.study(clinic(), **options).summary["rows"]
    return cp.study(network(is_copied=case == "network-copied"), **options).summary["rows"]


if __name__ == "__main__":
    case, folder, trials, workers = sys.argv[1:]
    print(json.dumps(play(case, out=folder, trials=int(trials), workers=int(workers), seed=1)))
