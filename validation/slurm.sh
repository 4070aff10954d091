#!/usr/bin/env bash
# Runs the manual's SLURM recipes on a one-node SLURM of its own, which it starts and removes.
# It needs root, Debian's slurm-wlm, munge and iproute2, and dask-jobqueue beside the package:
#
#   sudo env PATH="$PWD/.venv/bin:$PATH" validation/slurm.sh
#
# It takes about five minutes. Nothing leaves its own network namespace.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

if [ "${1:-}" != inside ]; then
  # With process numbers of its own too, so that every daemon ends when this script does.
  exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" inside
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without an address besides 127.0.0.1, no name resolves
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir state spool work

start_slurm() {
  mungekey --create --keyfile=munge.key
  munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
    --pid-file="$PWD/munge.pid" --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
  export SLURM_CONF=$PWD/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=check
SlurmctldHost=$(hostname -s)(127.0.0.2)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$(hostname -s) NodeAddr=127.0.0.2 CPUs=16 RealMemory=64000
PartitionName=all Nodes=ALL Default=YES
END
  slurmctld
  slurmd || { cat slurmd.log >&2; exit 1; }
  wait_for node_is_idle
}

wait_for() {
  for _ in $(seq 600); do
    if "$@"; then return; fi
    sleep 1
  done
  echo "Timed out on: $*" >&2
  squeue >&2
  tail -n 20 "$scratch"/*.log "$scratch"/work/*.out >&2
  exit 1
}
node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
has_state() { scontrol show job "$1" | grep -q "JobState=$2"; }
value() { python -c "import json, sys; print(json.load(open('$1'))$2)"; }
same() { for file in "${@:3}"; do cmp "$1/$file" "$2/$file"; done; }

# The recipes are taken from the manual, by the name on their first line of comment.
recipe() {
  python - "$checkout/docs/clusters.md" "$1" >"$1" <<'END'
import re, sys
blocks = re.findall(r"```\w+\n(.*?)```", open(sys.argv[1], encoding="utf-8").read(), re.S)
print(next(block for block in blocks if f"# {sys.argv[2]}" in block), end="")
END
}

start_slurm
cd work
cardsim-par init baccarat_8deck >/dev/null
cardsim-par init blackjack_hilo >/dev/null
cardsim-par run baccarat_8deck.toml --out one --quiet >/dev/null
sinfo --version

echo "A job array with a dependent merge"
recipe shard.sh
recipe submit.sh
bash submit.sh >/dev/null
wait_for queue_is_empty
same one all score.txt summary.json report.html

echo "One granted core, with no binding, gives one worker"
sbatch --wait --quiet -c1 --wrap "cardsim-par run baccarat_8deck.toml --out granted"
[ "$(value granted/run.json "['workers']")" = 1 ]

echo "A shard that is killed at its time limit, and requeued"
cat >slow.py <<'END'
import os, time

def trial(rng):
    if os.environ.get("SLURM_JOB_ID") and not os.environ.get("SLURM_RESTART_COUNT"):
        time.sleep(0.1 * (os.environ["SHARD"] == "2"))
    return rng.normal()
END
printf '[run]\ntrials = 8000\nseed = 1\n[study]\nfunction = "trial"\nkeep = true\n' >slow.toml
play="cardsim-par run slow.toml --code slow.py"
$play --out study --quiet >/dev/null
SHARD=1 sbatch --quiet -c1 --wrap "$play --shard 1/2 --out slow-1"
job=$(SHARD=2 sbatch --parsable -c2 --time=1 --requeue --wrap "$play --shard 2/2 --out slow-2")
wait_for has_state "$job" TIMEOUT
wait_for queue_is_empty
kept=$(value slow-2/summary.json "['trials']")
[ "$kept" -gt 0 ]
if cardsim-par merge slow-1 slow-2 --out merged 2>refusal; then exit 1; fi
grep -q "Run again: 2" refusal
scontrol requeue "$job"
scontrol update JobId="$job" StartTime=now
wait_for has_state "$job" COMPLETED
[ "$(value slow-2/run.json "['timings'][-1]['trials']")" = $((4000 - kept)) ]
cardsim-par merge slow-1 slow-2 --out merged --quiet >/dev/null
same study merged summary.json study.csv "$(basename study/values-*.bin)"
echo "  it had kept $kept of its 4000 trials"

echo "The dask-jobqueue recipe"
recipe workers.py
export DASK_JOBQUEUE__SLURM__INTERFACE=lo
python workers.py >/dev/null
same one on-dask score.txt summary.json
wait_for queue_is_empty
echo "All passed"
