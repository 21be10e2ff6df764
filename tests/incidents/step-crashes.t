A step outlives the daemons around it, and its srun is told when it does not.

An srun survives a restart of the controller, and its step's end is recorded.

  $ srun -N2 sh -c 'echo before; until [ -e go ]; do sleep 0.1; done; echo after; exit 3' >out 2>err & srun=$!
  $ await 2 grep -c before out; crash controller; drover up >up.log 2>&1; touch go; wait $srun
  [3]
  $ xargs <out; await 'FAILED|3:0' sacct -nPX -j 1 -o state,exitcode
  before before after after

When its supervisor is killed, srun names the node and the cause, and so does the job's record.

  $ srun -w n1 sh -c 'echo $PPID; exec sleep 300' >supervisor 2>err & srun=$!
  $ await 1 grep -c . supervisor; kill -9 $(cat supervisor); wait $srun || grep -o -m1 'n1 could not .* killed' err
  n1 could not keep the step running: Its supervisor was killed
  $ await 1 sh -c 'drover why 2 | grep -c -m1 "supervisor was killed"'

When srun is killed, so are its tasks.

  $ srun sh -c 'echo $$; exec sleep 300' >task & srun=$!; disown
  $ await 1 grep -c . task; kill -9 $srun; await '' sh -c "ps -o pid= -p $(cat task); true"; await '' squeue -h
