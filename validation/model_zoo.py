"""Models as the users of each library write them, for `real_models.py`.

Each function does what the top of a script would, and returns its trial. A model is *unsound* if
no copy and no seed can make it right. Those may be refused, and must be right with their cure.
"""

import functools
import itertools
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Model(NamedTuple):
    build: Callable[[], Callable[[np.random.Generator], Any]]
    is_sound: bool
    cure: dict[str, Any]


MODELS: dict[str, Model] = {}
CUT = 0.0  # a query and a formula name this only within strings


def sound(build):
    MODELS[build.__name__] = Model(build, True, {})


def unsound(**cure):
    return lambda build: MODELS.update({build.__name__: Model(build, False, cure)})


@sound
def simpy_clinic():
    """Parameters and results on a class, numbered patients, and Python's `random`."""
    import simpy

    class g:
        nurses = 1
        waits = []  # noqa: RUF012

    class Patient:
        ids = itertools.count(1)

        def __init__(self):
            self.id = next(Patient.ids)

    def visit(env, nurses, patient):
        arrived = env.now
        with nurses.request() as request:
            yield request
            g.waits.append(env.now - arrived + patient.id / 1000)
            yield env.timeout(random.expovariate(1 / 6))

    def arrivals(env, nurses):
        while True:
            env.process(visit(env, nurses, Patient()))
            yield env.timeout(random.expovariate(1 / 3))

    def trial(rng):
        env = simpy.Environment()
        env.process(arrivals(env, simpy.Resource(env, g.nurses)))
        env.run(until=300)
        return np.mean(g.waits)

    g.nurses = 3
    return trial


@sound
def mesa_without_a_seed():
    from mesa.examples import BoltzmannWealth

    def trial(rng):
        model = BoltzmannWealth(n=40)
        for _ in range(15):
            model.step()
        return model.compute_gini()

    return trial


@sound
def mesa_captured_model():
    """One model is built, and every trial removes an agent and steps it on."""
    import mesa

    class Saver(mesa.Agent):
        wealth = 1.0

        def grow(self, rng):
            self.wealth *= rng.lognormal(0, 0.1)

    model = mesa.Model(rng=1)
    Saver.create_agents(model, 20)

    def trial(rng):
        model.agents[int(rng.integers(20))].remove()
        model.agents.do("grow", rng)
        return sum(agent.wealth * agent.unique_id for agent in model.agents)

    return trial


@sound
def ciw_batches():
    """It draws from `random`, and from `ciw.rng`. Its network is captured."""
    import ciw

    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(0.2)],
        service_distributions=[ciw.dists.Sequential([2, 3, 7])],
        batching_distributions=[ciw.dists.Poisson(2)],
        number_of_servers=[2],
    )

    def trial(rng):
        queue = ciw.Simulation(network)
        queue.simulate_until_max_time(200)
        return np.mean([record.waiting_time for record in queue.get_all_records()])

    return trial


def salabim_bank(seed_of):
    import salabim as sim

    class Customer(sim.Component):
        def process(self):
            self.request(self.env.clerks)
            self.hold(sim.Uniform(5, 25).sample())

    def trial(rng):
        env = sim.Environment(random_seed=seed_of(rng))
        env.clerks = sim.Resource(capacity=2)
        sim.ComponentGenerator(Customer, iat=sim.Exponential(10))
        env.run(till=300)
        return env.clerks.occupancy.mean()

    return trial


@sound
def salabim_seeded():
    return salabim_bank(lambda rng: int(rng.integers(2**32)))


@unsound()
def salabim_default_seed():
    """The library seeds `random` with a constant, so a study would be of one trial."""
    return salabim_bank(lambda rng: None)


@sound
def networkx_attack():
    """Nodes are removed from a captured graph, and the library draws from `random`."""
    import networkx as nx

    graph = nx.barabasi_albert_graph(150, 2, seed=1)

    def trial(rng):
        graph.remove_nodes_from(rng.choice(150, 40, replace=False).tolist())
        graph.add_edges_from(nx.gnm_random_graph(20, 10).edges)
        return len(max(nx.connected_components(graph), key=len)) + nx.density(graph)

    return trial


@sound
def statsmodels_formula():
    """Under the usual `try`, with a global that only strings name."""
    import pandas as pd
    import statsmodels.formula.api as smf

    global CUT
    CUT = 0.4

    def trial(rng):
        data = pd.DataFrame({"x": rng.lognormal(size=60), "y": rng.normal(size=60)})
        try:
            fit = smf.ols("y ~ np.log(x) + I(x > 3 * CUT)", data.query("x > @CUT")).fit()
        except Exception:
            return 1.0
        return fit.pvalues.iloc[-1]

    return trial


@sound
def sklearn_forest():
    """A captured pipeline that grows warm, with a setting, and with no `random_state`."""
    import pandas as pd
    import sklearn
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    np.random.seed(0)
    sklearn.set_config(transform_output="pandas")
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    forest = RandomForestRegressor(3, warm_start=True)
    pipeline = make_pipeline(StandardScaler(), forest).fit(x, x.a)

    def trial(rng):
        y = x.a + rng.normal(size=80)
        forest.n_estimators += 2
        return pipeline.fit(x, y).score(x, y) + pipeline[0].transform(x)["b"].iloc[0]

    return trial


@sound
def lightgbm_refit():
    import lightgbm

    x = np.random.default_rng(0).normal(size=(200, 4))
    model = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1).fit(x, x[:, 0])

    def trial(rng):
        y = model.predict(x) + rng.normal(size=200)
        return model.fit(x, y).score(x, y)

    return trial


@sound
def lightgbm_booster():
    """Its trees lie behind a handle, and the trial changes a leaf."""
    import lightgbm

    x = np.random.default_rng(0).normal(size=(200, 4))
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, x[:, 0]), 5)

    def trial(rng):
        booster.set_leaf_output(0, 0, booster.get_leaf_output(0, 0) + rng.random())
        return booster.predict(x).mean()

    return trial


def dispatch_problem():
    import highspy

    problem = highspy.Highs()
    problem.setOptionValue("output_flag", False)
    for plant in range(3):
        problem.addVar(0, 10)
        problem.changeColCost(plant, plant + 1.0)
    problem.addRow(12, 1e30, 3, np.arange(3, dtype=np.int32), np.ones(3))
    return problem


@sound
def highs_cached_and_reset():
    """The solver is kept, and every trial sets all that it changes."""
    problem = functools.cache(dispatch_problem)

    def trial(rng):
        problem().changeColBounds(0, 0, rng.uniform(0, 10))
        problem().run()
        return problem().getObjectiveValue()

    return trial


@unsound(fresh=True)
def highs_cached_and_spoiled():
    problem = functools.cache(dispatch_problem)

    def trial(rng):
        if rng.random() < 0.2:  # the cheap plant is down
            problem().changeColBounds(0, 0, 0)
        problem().run()
        return problem().getObjectiveValue()

    return trial


@sound
def torch_training():
    """A captured network and optimizer, with dropout, in double precision."""
    import torch

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    x = torch.randn(100, 5)
    y = x.sum(1, keepdim=True)
    layers = [torch.nn.Linear(5, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(0.2)]
    net = torch.nn.Sequential(*layers, torch.nn.Linear(8, 1))
    optimizer = torch.optim.Adam(net.parameters(), lr=0.02)

    def trial(rng):
        for _ in range(5):
            optimizer.zero_grad()
            loss = ((net(x + torch.randn(100, 5) / 10) - y) ** 2).mean()
            loss.backward()
            optimizer.step()
        return loss.item()

    return trial


@sound
def jax_in_double_precision():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    offsets = jnp.arange(50) + 1e9

    @jax.jit
    def spread(key):
        return jnp.std(offsets + jax.random.normal(key, (50,)))

    return lambda rng: float(spread(jax.random.key(int(rng.integers(2**32)))))


@sound
def numba_ghost_cells():
    """A parallel kernel on the inside of a grid, and a jitclass."""
    import numba

    grid = np.zeros((12, 12))
    inner = grid[1:-1, 1:-1]

    @numba.njit(parallel=True)
    def smooth(grid):
        total = 0.0
        for row in numba.prange(1, len(grid) - 1):
            total += (grid[row - 1] * grid[row + 1]).sum()
        return total

    @numba.experimental.jitclass([("total", numba.float64)])
    class Meter:
        def __init__(self, total):
            self.total = total

    def trial(rng):
        inner[...] += rng.random(inner.shape)
        return Meter(smooth(grid)).total

    return trial


def use_wide_fractions():
    import mpmath

    mpmath.mp.dps = 50


@unsound(setup=use_wide_fractions)
def mpmath_precision():
    """A setting of a library that we know nothing of. mpmath comes with PyTorch."""
    import mpmath

    use_wide_fractions()
    return lambda rng: float((mpmath.mpf(10) ** 30 + rng.random()) - mpmath.mpf(10) ** 30)
