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
AuthInfo=socket=$PWD/munge.socket,cred_expire=10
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

echo "The same recipe, with a shard that reaches its time limit"
cat >slow.py <<'END'
import os, time

def trial(rng):
    if os.environ.get("SLURM_ARRAY_TASK_ID") == "2" and not os.environ.get("SLURM_RESTART_COUNT"):
        time.sleep(0.3)
    return rng.normal()
END
printf '[run]\ntrials = 16000\nseed = 1\n[study]\nfunction = "trial"\nkeep = true\n' >slow.toml
cardsim-par run slow.toml --code slow.py --out study --quiet >/dev/null
rm -r shards all
# SLURM may send its warning up to a minute early, so this shard has between 30 and 90 seconds.
sed -i 's/baccarat_8deck.toml/slow.toml --code slow.py/; s/01:00:00/00:02:00/; s/USR1@120/USR1@30/' shard.sh
bash submit.sh >/dev/null
wait_for queue_is_empty
same study all summary.json study.csv "$(basename study/values-*.bin)"
kept=$(value shards/2/run.json "['timings'][0]['trials']")
[ "$kept" -gt 0 ]
[ "$kept" -lt 2000 ]
echo "  it had kept $kept of its 2000 trials"

echo "The same recipe, with a shard that fails"
rm -r shards all
sed -i 's/time.sleep(0.3)/raise ValueError/' slow.py
bash submit.sh >/dev/null
wait_for queue_is_empty
grep -q "Run again: 2" slurm-*.out

echo "The dask-jobqueue recipe"
recipe workers.py
export DASK_JOBQUEUE__SLURM__INTERFACE=lo
python workers.py >/dev/null
same one on-dask score.txt summary.json
wait_for queue_is_empty
echo "All passed"
