#!/usr/bin/env bash
# The service: sbatch deploy/slurm/serve.sbatch decon.toml
# It requeues itself shortly before its walltime. Stop it with scancel.
#SBATCH --job-name=decon-serve
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=2-00:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -euo pipefail

decon serve --config "${1:?give the path of decon.toml}" &
service=$!
trap 'kill "$service"; wait "$service" || true; scontrol requeue "$SLURM_JOB_ID"' USR1
wait "$service"
