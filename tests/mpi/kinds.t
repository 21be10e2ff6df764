srun lists the kinds, and refuses others before it makes a job.

  $ . "$TESTDIR/setup.sh"; build openmpi
  $ srun --mpi=list
  MPI plugin types are...
  \tnone (esc)
  \tpmi2 (esc)
  \tpmix (esc)
  specific pmix plugin versions available: pmix_v? (glob)
  $ srun --mpi=cray_shasta true
  srun: error: Invalid MPI type 'cray_shasta', --mpi=list for acceptable types
  * (glob)
  [1]

With no kind named, a program without MPI gets no process, descriptor or rank count that it did not ask for.

  $ srun -w n1 -n2 -l sh -c 'echo $(ls /proc/self/fd) ${PMI_SIZE-unset} $(pgrep -c -P $PPID -f ^drover-pmix)' | sort
  0: 0 1 2 3 unset 0
  1: 0 1 2 3 unset 0

A job or step that a task starts does not take that task's identity.

  $ srun -w n1 -n2 sh -c '[ $SLURM_PROCID = 1 ] || sbatch -Q -W -o nested --wrap env'; grep -c ^PMI nested
  0
  [1]
  $ srun -w n1 -n2 sh -c '[ $SLURM_PROCID = 1 ] || srun --overlap -n1 --mpi=none env' | grep -c ^PMI
  0
  [1]

Only the job's user gets an answer from its port.

  $ cat >knock <<'END'
  > exec 3<>/dev/tcp/${PMI_PORT/://}; echo "cmd=initack pmiid=$PMI_ID" >&3; head -n1 <&3 2>/dev/null | grep . || echo closed
  > END
  $ srun -w n1 -n2 sh -c '[ $SLURM_PROCID = 1 ] || { bash knock; setpriv --reuid=nobody bash knock; }'
  cmd=initack
  closed

If PMIx is asked for and cannot be had, no task starts.

  $ export DROVER_PMIX_LIBRARY=/no/libpmix.so
  $ verdict srun -w n1 --mpi=pmix touch started; test -e started
  srun: error: n1 could not start a PMIx server: /no/libpmix.so: *No such file or directory. Install libpmix on that node* (glob)
  exit 1
  [1]
  $ DROVER_PMIX_LIBRARY= verdict srun -w n1 --mpi=pmix_v3 true
  srun: error: n1 could not start a PMIx server: its libpmix is of version ?, not 3. Use --mpi=pmix* (glob)
  exit 1

If nobody named a kind, only a program that needs it finds out.

  $ srun -n2 true
  $ verdict srun -w n1 -n2 ./openmpi
  srun: error: n1: /no/libpmix.so: *No such file or directory. Install libpmix on that node* (glob)
  exit 1
