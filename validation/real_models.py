"""Models on twelve libraries, against each iteration alone in a process of its own.

    python real_models.py [--cluster] [NAME...]

It needs the libraries that `model_zoo.py` imports. Each model is run by `parfor` and `study`, on
one worker and on two, and by `rerun`. It fails if any result is wrong, or a sound model is refused.

The oracle starts a new Python for each iteration, builds the model as its user would, and calls it
with NumPy's own Generator. It uses nothing of cardsim-parallel. For models that draw from other
generators, it seeds those as docs/reproducibility.md says.
"""

import argparse
import contextlib
import hashlib
import json
import math
import random
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from model_zoo import MODELS

SEED = 1
ITERATIONS = 60
COMPARED = (0, 29, 58, 59)
ROUNDING = 1e-6


def stream(*key: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(SEED, spawn_key=key)


def as_integer(words: np.ndarray) -> int:
    return int.from_bytes(words.astype("<u4").tobytes(), "little")


def name_words(name: str) -> tuple[int, ...]:
    return struct.unpack("<2I", hashlib.sha256(name.encode()).digest()[:8])


def seed_by_the_manual(i: int) -> None:
    words = stream(i, 2**32 - 1).generate_state(8)
    np.random.seed(words[:4])
    random.seed(as_integer(words[4:]))
    if "ciw" in sys.modules:
        sys.modules["ciw"].rng = np.random.default_rng(stream(i, 2**32 - 3, *name_words("ciw.rng")))
    if "torch" in sys.modules:
        torch = sys.modules["torch"]
        key = name_words("torch._C.default_generator")
        state = torch.manual_seed(0).get_state()
        state.numpy()[24:5016].view(np.uint64)[:] = stream(i, 2**32 - 3, *key).generate_state(624)
        torch.set_rng_state(state)
    made: dict[str, int] = {}

    def next_seed(*_: object) -> int:
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] in ("random", __name__):
            frame = frame.f_back
        maker = frame.f_globals["__name__"].replace("model_zoo", "")
        made[maker] = made.get(maker, -1) + 1
        return as_integer(stream(i, 2**32 - 4, *name_words(maker), made[maker]).generate_state(4))

    plain_seed = random.Random.seed
    np.random.bit_generator.randbits = next_seed
    random.Random.seed = lambda self, a=None: plain_seed(self, next_seed() if a is None else a)


def alone(name: str, i: int) -> float:
    trial = MODELS[name].build()
    seed_by_the_manual(i)
    return float(trial(np.random.default_rng(stream(i))))


def played(name: str, way: str) -> Any:
    """Give the compared iterations as one way of playing gives them, or the words of a refusal."""
    import cardsim_parallel as cp

    model = MODELS[name]
    trial = model.build()
    kind, _, where = way.partition(" on ")
    with contextlib.ExitStack() as stack:
        options: dict[str, Any] = {"seed": SEED}
        if where == "a cluster":
            from distributed import Client

            client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
            options["cluster"] = stack.enter_context(client)
        elif where:
            options["workers"] = int(where)
        if kind == "cured":
            options |= model.cure
        try:
            if kind == "rerun":
                return [float(cp.rerun(lambda i, rng: trial(rng), i, seed=SEED)) for i in COMPARED]
            if kind == "parfor":
                values = cp.parfor(lambda i, rng: trial(rng), ITERATIONS, **options)
            else:
                values = cp.study(trial, trials=ITERATIONS, keep=True, **options).values()["value"]
        except cp.InputError as error:
            return str(error)
    return [float(values[i]) for i in COMPARED]


def in_new_process(*arguments: object) -> Any:
    command = [sys.executable, __file__, "--inner", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode:
        return {"failed": ended.stderr.strip().splitlines()[-1]}
    return json.loads(ended.stdout.splitlines()[-1])


def verdict(found: Any, expected: list[float], may_be_refused: bool) -> str:
    if isinstance(found, str):
        return "refused" if may_be_refused else f"WRONGLY REFUSED ({found})"
    if isinstance(found, dict):
        return f"FAILED ({found['failed']})"
    for value, wanted in zip(found, expected, strict=True):
        if not math.isclose(value, wanted, rel_tol=ROUNDING):
            return f"WRONG ({value} for {wanted})"
    return "right"


def check(name: str, with_cluster: bool) -> list[str]:
    model = MODELS[name]
    ways = ["parfor on 1", "parfor on 2", "study on 1", "study on 2"]
    if with_cluster:
        ways.append("study on a cluster")
    if model.is_sound:
        ways.append("rerun")
    elif model.cure:
        ways += ["cured on 1", "cured on 2"]
    with ThreadPoolExecutor(2) as threads:
        expected = list(threads.map(lambda i: in_new_process("alone", name, i), COMPARED))
    if not all(isinstance(value, float) for value in expected):
        sys.exit(f"{name} does not run by itself: {expected}")
    verdicts = {}
    for way in ways:
        may_be_refused = not model.is_sound and not way.startswith("cured")
        verdicts[way] = verdict(in_new_process("played", name, way), expected, may_be_refused)
    others = [f"{way}: {found}" for way, found in verdicts.items() if found != "right"]
    print(f"{name:<28}{'; '.join(others) or 'right'}", flush=True)
    return list(verdicts.values())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inner"]:
        _, _, task, name, detail = sys.argv
        print(json.dumps(alone(name, int(detail)) if task == "alone" else played(name, detail)))
        sys.exit()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--cluster", action="store_true", help="also on a local dask cluster")
    given = parser.parse_args()
    found = [x for name in given.names or MODELS for x in check(name, given.cluster)]
    faults = len(found) - found.count("right") - found.count("refused")
    print(f"{found.count('right')} right, {found.count('refused')} refused, {faults} faults")
    sys.exit(bool(faults))
