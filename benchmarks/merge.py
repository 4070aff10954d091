"""The time and memory of merging few shards and many, each in a new process. It needs Linux."""

import subprocess
import sys
import tempfile

from timing import report

import cardsim_parallel as cp

CONFIG, SHOES_EACH = {"game": {"name": "baccarat"}, "output": {"report": False}}, 1000
SCRIPT = r"""
import glob, re, time, cardsim_parallel as cp
start = time.perf_counter()
cp.merge(glob.glob("shard-*"), out="all")
peak = int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
print(f"{time.perf_counter() - start:.1f} s, {peak / 1000:.0f} MB", end="")
"""

if __name__ == "__main__":
    for count in 10, 1000:
        with tempfile.TemporaryDirectory() as folder:
            for k in range(1, count + 1):
                options = {"seed": 1, "shard": (k, count), "out": f"{folder}/shard-{k}"}
                cp.run(CONFIG, shoes=SHOES_EACH * count, workers=1, **options)
            found = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=folder, text=True)
        report(f"Merging {count:,} shards", found)
