"""What a shard says of itself, so that nobody takes its figures for those of the whole."""

from cardsim_parallel.engine.job import Job


def shard_facts(job: Job) -> dict[str, str]:
    """Give the keys `shard` and `part` of its summary; or nothing, for a whole job."""
    plan = job.plan
    shard = plan.shard
    if shard is None:
        return {}
    unit = plan.labels.unit
    which = f"a share of each row's {unit}s"
    if all(other.trials_in_all == plan.trials_in_all for other in job.plans):
        last = plan.first + plan.trials
        which = f"{unit}s {plan.first + 1:,} to {last:,} of {plan.trials_in_all:,}"
    part = f"ONLY A PART: shard {shard.number} of {shard.of}, with {which}. Merge the shards."
    return {"shard": str(shard), "part": part}
