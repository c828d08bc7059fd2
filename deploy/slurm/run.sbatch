#!/usr/bin/env bash
# One run: sbatch deploy/slurm/run.sbatch decon.toml
# With cluster = "slurm" this job only drives, and submits the workers as jobs of their own.
# Otherwise the work uses this job's cores: raise --cpus-per-task and --mem.
#SBATCH --job-name=decon-run
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
set -euo pipefail

exec decon run --config "${1:?give the path of decon.toml}"
