"""Which inputs drive the flow of water through a borehole, in cubic metres a year?

The model is that of Harper and Gupta (1983). Writes borehole.png, and borehole/report.html. It
needs SciPy.
"""

import math

from scipy import stats

import cardsim_parallel as cp

INPUTS = {
    "radius": stats.norm(0.1, 0.0161812),
    "reach": stats.lognorm(1.0056, scale=math.exp(7.71)),
    "upper_flow": (63_070, 115_600),  # the transmissivity of the upper aquifer
    "upper_head": (990, 1110),
    "lower_flow": (63.1, 116),
    "lower_head": (700, 820),
    "length": (1120, 1680),
    "conductivity": (9855, 12_045),
}


def flow(rng, radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity):
    spread = math.log(reach / radius)
    in_the_hole = 2 * length * upper_flow / (spread * radius**2 * conductivity)
    resistance = spread * (1 + in_the_hole + upper_flow / lower_flow)
    return {"flow": 2 * math.pi * upper_flow * (upper_head - lower_head) / resistance}


if __name__ == "__main__":
    result = cp.sensitivity(flow, INPUTS, trials=4096, seed=1, out="borehole")
    print(result)
    result.plot().savefig("borehole.png")
