#!/bin/sh
#SBATCH --job-name=hello
#SBATCH --time=1
#SBATCH --mem=100M

echo "Hello from job $SLURM_JOB_ID on $SLURMD_NODENAME."
squeue --job "$SLURM_JOB_ID"
