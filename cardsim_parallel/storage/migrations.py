"""Checkpoints of earlier releases, brought to today's form as they are read.

A new config key or tally column needs nothing here: the engine fills in today's defaults, and plays
a run again to get totals that it lacks. A key or column that is renamed, or changes its meaning,
does.
"""

from typing import Any


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    # 1.0.0 kept only the [run] table of the config that an extension was replacing.
    if earlier_run := state.get("earlier_run"):
        state = state | {"earlier_config": state["identity"]["config"] | {"run": earlier_run}}
    return state
