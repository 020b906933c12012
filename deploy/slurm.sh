#!/usr/bin/env bash
# A sweep on a Ray cluster that lasts as long as the job. In an activated environment:
#
#     sbatch --job-name NAME deploy/slurm.sh --domain all
#
# Submitted again or requeued, it resumes the sweep NAME. ARCSWEEP_HOME must be a folder that all nodes share, and
# MLFLOW_TRACKING_URI a server, because SQLite is unsafe there.
#
# The nodes are exclusive because `symmetric-run` ends all of its user's Ray processes on them when it is done.
#SBATCH --exclusive
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem-per-cpu=3G
#SBATCH --time=4:00:00
#SBATCH --requeue
set -euo pipefail
: "${MLFLOW_TRACKING_URI:?name an MLflow server}"

head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
RAY_AUTH_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT=300

sweep=(--name "$SLURM_JOB_NAME")
[ ! -f "${ARCSWEEP_HOME:-$HOME/.arcsweep}/sweeps/$SLURM_JOB_NAME/journal.jsonl" ] || sweep=(--resume "$SLURM_JOB_NAME")

# Ray would count all of a node's cores, and a share of all its memory. It counts only the GPUs that `srun` shows it.
# SLURM_GPUS_ON_NODE can be more than those, because an exclusive job holds every GPU of its nodes.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" ray symmetric-run --address "$head:6379" --min-nodes "$SLURM_JOB_NUM_NODES" \
    --num-cpus="$SLURM_CPUS_PER_TASK" --object-store-memory=2000000000 \
    -- arcsweep sweep --address "$head:6379" "${sweep[@]}" "$@"
