"""How few servers keep the mean wait within a minute?

Writes servers/report.html. It needs SimPy.
"""

import numpy as np
import simpy

import cardsim_parallel as cp


def day(rng, servers, per_hour):
    env = simpy.Environment()
    desk = simpy.Resource(env, servers)
    waits = []

    def customer(arrival, service):
        yield env.timeout(arrival)
        with desk.request() as turn:
            yield turn
            waits.append(env.now - arrival)
            yield env.timeout(service)

    for arrival in rng.exponential(60 / per_hour, 500).cumsum():
        env.process(customer(arrival, rng.exponential(10)))
    env.run()
    return {"wait": np.mean(waits[100:])}  # the first customers meet an empty queue


if __name__ == "__main__":
    grid = {"per_hour": [18, 40]}
    print(cp.solve(day, grid, find={"servers": (2, 20)}, target="wait <= 1", seed=1, out="servers"))
