"""The real scheduler with 64 workers, on a simulated clock. No machine changes these figures."""

import sys

from timing import CHECKOUT, report

sys.path.append(str(CHECKOUT / "tests" / "helpers"))
from simulated_pool import ideal_time, loads, time_over_ideal

if __name__ == "__main__":
    for name, (costs, fixed) in loads().items():
        ideal = ideal_time(costs, fixed)
        even = fixed + costs.sum() / 64
        ratio = time_over_ideal(costs, fixed)
        report(name, f"{ratio * ideal / even:.2f}x an even share; {ratio:.2f}x the time in turn")
