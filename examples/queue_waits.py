"""A study to interrupt: waiting at one server (an M/M/1 queue), beside the exact mean wait.

Press Ctrl-C, or kill it, and run it again. It goes on from where it was, to the same results.
"""

import cardsim_parallel as cp


def day(rng, load, customers=2000):
    """Service takes 1 on average. The day opens with the queue in its long-run state."""
    wait = rng.exponential(1 / (1 - load)) if rng.random() < load else 0
    total = delayed = 0
    services, gaps = rng.exponential(1, customers), rng.exponential(1 / load, customers)
    for service, gap in zip(services, gaps, strict=True):
        wait = max(0, wait + service - gap)
        total, delayed = total + wait, delayed + (wait > 0)
    return {"wait": total / customers, "delayed": delayed / customers}


def exact_wait(load):
    return load / (1 - load)


if __name__ == "__main__":
    loads = {"load": [0.3, 0.5, 0.7, 0.8, 0.9]}
    result = cp.study(day, loads, trials=600, seed=1, out="queue", progress=True)
    print(result)
    for row in result.rows:
        print(f"Load {row['load']}: {row['wait']:.3f}, exactly {exact_wait(row['load']):.3f}")
