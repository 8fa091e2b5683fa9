#!/usr/bin/env bash
# Shares one phaseline command among Slurm's tasks, one for each GPU:
#   sbatch scripts/slurm.sh retrieve scan.nx -o thickness/ --material PMMA
# or among the tasks of a job array, with no MPI:
#   sbatch --array=0-7 --nodes=1 --ntasks-per-node=1 --gpus-per-node=1 scripts/slurm.sh simulate scan.yaml -o scan/
# Submitting it again finishes a job that ran out of time.
#SBATCH --job-name=phaseline
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail

if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  shard=$(((SLURM_ARRAY_TASK_ID - ${SLURM_ARRAY_TASK_MIN:?}) / ${SLURM_ARRAY_TASK_STEP:-1}))
  exec phaseline "$@" --resume --shard "$shard/$SLURM_ARRAY_TASK_COUNT"
fi
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" phaseline "$@" --resume --timings
