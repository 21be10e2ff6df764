An MPICH program is one program under srun, whether or not a kind is named, and knows which ranks share a node.

  $ . "$TESTDIR/setup.sh"; build mpich
  $ srun -N2 --ntasks-per-node=2 --mpi=pmi2 ./mpich
  4 ranks, led by 0 0 2 2
  $ srun -N2 -n3 -m cyclic ./mpich
  3 ranks, led by 0 1 0
  $ srun -n1 ./mpich
  1 ranks, led by 0
  $ srun -n2 --mpi=none ./mpich
  1 ranks, led by 0
  1 ranks, led by 0

A wrapper may close its descriptors, and run one program after another.

  $ as-user nobody srun -N2 python3 -c 'import subprocess; [subprocess.run("./mpich", check=True) for _ in "12"]'
  2 ranks, led by 0 1
  2 ranks, led by 0 1

The components of a step are one world.

  $ srun -w n1 -n1 ./mpich : -w n2 -n2 ./mpich
  3 ranks, led by 0 1 1

mpirun works in a job, and in a task.

  $ salloc -Q -N2 --ntasks-per-node=1 mpirun.mpich ./mpich
  2 ranks, led by 0 1
  $ srun -n1 mpirun.mpich -launcher fork -hosts localhost -n 2 ./mpich
  2 ranks, led by 0 0

A rank that gives up or dies ends the step, with its code.

  $ verdict srun -N2 --mpi=pmi2 ./mpich abort 1 7
  srun: error: n2: task 1 called MPI_Abort with code 7
  exit 7
  $ verdict srun -N2 ./mpich exit 0 3
  srun: error: n1: task 0 ended without calling MPI_Finalize, so the other ranks cannot go on
  exit 3
  $ verdict srun -N2 sh -c '[ $SLURM_PROCID = 1 ] || ./mpich'
  srun: error: n2: task 1 ended without calling MPI_Init, in which the other ranks wait for it. If the tasks are not ranks of one program, use --mpi=none
  exit 1
