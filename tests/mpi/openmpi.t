An Open MPI program is one program under srun, whether or not a kind is named, and knows which ranks share a node.

  $ . "$TESTDIR/setup.sh"; build openmpi
  $ srun -N2 --ntasks-per-node=2 --mpi=pmix ./openmpi
  4 ranks, led by 0 0 2 2
  $ srun -N2 -n3 -m cyclic ./openmpi
  3 ranks, led by 0 1 0
  $ srun -n1 ./openmpi
  1 ranks, led by 0

Ranks may fetch each other's addresses on demand.

  $ OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 srun -N3 ./openmpi
  3 ranks, led by 0 1 2

The server runs as the job's user, serves one program after another, and leaves nothing behind.

  $ cat >twice <<'END'
  > ./openmpi && ./openmpi
  > [ $SLURM_PROCID != 0 ] || ps -o user=,args= --ppid $PPID | awk '/drover-pmix/ { print $1; print $3 >"folder" }'
  > END
  $ as-user nobody srun -N2 sh twice
  2 ranks, led by 0 1
  2 ranks, led by 0 1
  nobody
  $ test -e "$(cat folder)" || cat folder
  /dev/shm/drover-pmix.* (glob)

The components of a step are one world, even on one node.

  $ srun -w n1 -n2 ./openmpi : -w n1 -n2 ./openmpi
  4 ranks, led by 0 0 2 2

mpirun works in a job, and in a task.

  $ OMPI_MCA_btl=self,tcp salloc -Q -N2 --ntasks-per-node=1 mpirun.openmpi --bind-to none ./openmpi
  2 ranks, led by 0 1
  $ srun -n1 mpirun.openmpi --bind-to none --oversubscribe -n 2 ./openmpi
  2 ranks, led by 0 0

A rank that gives up or dies ends the step, with its code.

  $ verdict srun -N2 --mpi=pmix ./openmpi abort 1 7
  srun: error: n2: task 1 called MPI_Abort with code 7
  exit 7
  $ verdict srun -N2 ./openmpi crash 0
  srun: error: n1: task 0 ended without calling MPI_Finalize, so the other ranks cannot go on
  exit 137
  $ verdict srun -N1 -n2 sh -c '[ $SLURM_PROCID = 1 ] || ./openmpi'
  srun: error: n1: task 1 ended without calling MPI_Init, * (glob)
  exit 1

A task on its own may be a shell, which outlives its program.

  $ srun -n1 sh -c './openmpi abort 0 7; echo "went on after $?"' 2>/dev/null
  went on after 7

A server that dies ends the step.

  $ cat >strike <<'END'
  > set -- $(pgrep -a -P $PPID -f ^drover-pmix)
  > [ $SLURM_PROCID != 0 ] || { echo "$3" >folder; kill -9 "$1"; }
  > sleep 50
  > END
  $ verdict srun -w n1 -n2 --mpi=pmix sh strike; rmdir "$(cat folder)"
  srun: error: n1: the PMIx server ended early (signal: 9 (SIGKILL)). * (glob)
  exit 1
