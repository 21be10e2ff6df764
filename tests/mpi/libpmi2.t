A program that is linked with libpmi2 gets every service, on an inherited socket or on the port.

  $ . "$TESTDIR/setup.sh"; cc -o pmi2 "$TESTDIR/pmi2.c" -lpmi2
  $ srun -N2 -n3 --mpi=pmi2 ./pmi2 | sort | tee inherited
  0/3 (vector,(0,1,2),(1,1,1)) harbour next r;1 first r;0 between r;2 r;1
  1/3 (vector,(0,1,2),(1,1,1)) harbour next r;2 first r;0 between r;0 r;2
  2/3 (vector,(0,1,2),(1,1,1)) harbour next r;0 first r;2 between r;1 r;0
  $ srun -N2 -n3 ./pmi2 | sort | diff - inherited
  $ verdict srun -N2 --mpi=pmi2 ./pmi2 1
  srun: error: n2: task 1 called MPI_Abort with code 1: no luck
  exit 1

A task prolog does not lose the socket.

  $ srun -N2 -n3 --mpi=pmi2 --task-prolog=/bin/true ./pmi2 | sort | diff - inherited
