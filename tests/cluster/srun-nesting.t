A job made from inside a step does not trip over the variables that describe that step.

  $ outer() { srun -w n1 -n1 -c2 --mem=500 --cpu-bind=cores "$@"; }
  $ show='echo $SLURM_NTASKS ${SLURM_CPUS_PER_TASK-none} ${SLURM_MEM_PER_NODE-none} $(umask)'
  $ outer sh -c 'umask 077; sbatch -Q --wait -o out -N2 --mem-per-cpu=10 --wrap "srun sh -c '"'\$0'"'"' "$show"; cat out
  2 none none 0077
  2 none none 0077
  $ outer salloc -Q -N2 --mem-per-cpu=10 srun sh -c "$show" | cut -d' ' -f1-3
  2 none none
  2 none none

Nor does a step of another job.

  $ job=$(salloc --no-shell -w n2 -n1 2>&1 | grep -o '[0-9]*$'); outer srun --jobid=$job printenv SLURMD_NODENAME
  n2

Fewer nodes than the job has keep its tasks per node.

  $ salloc -Q -N2 --ntasks-per-node=2 srun -N1 printenv SLURM_NTASKS
  2
  2

--bcast runs a copy of the program on each of the step's nodes, and on no other.

  $ salloc -Q -w n1,n3,n4 -N3 srun -w n1,n4 -N2 -n2 --bcast=copy-%N readlink /proc/self/exe | sort | sed 's|.*/||'; ls copy-*
  copy-n1
  copy-n4
  copy-n1
  copy-n4
