A step outlives the daemons, and never outlives its srun.

  $ hold='echo before; touch up; until [ -e go ]; do sleep 0.1; done; echo after; exit 5'
  $ restart() { drover up >up.log 2>&1 || cat up.log; }

A running step, one that waits behind it and a job in the queue all come through a crash of the controller.

  $ salloc -Q --no-shell -w n1 --exclusive
  $ srun --jobid=1 -n1 sh -c "$hold" >running 2>/dev/null & running=$!
  $ await up ls up
  $ srun --jobid=1 -n1 echo behind >behind 2>behind.err &
  $ srun -w n1 echo queued >queued 2>queued.err & queued=$!
  $ await 1 grep -c -- --overlap behind.err; await 1 grep -c 'queued and waiting' queued.err
  $ crash controller; restart; touch go; wait $running
  [5]
  $ await behind cat behind; scancel 1; wait $queued; wait; cat running queued
  before
  after
  queued

A step goes on while its node's agent is away.

  $ rm up go; srun -w n2 sh -c "$hold" 2>/dev/null >out & running=$!
  $ await up ls up; crash n2; touch go; await after tail -n1 out; restart; wait $running
  [5]

When srun is killed, its tasks and its job end.

  $ srun -N2 sh -c 'echo $$ >pid.$SLURM_PROCID; exec sleep 300' & victim=$!; disown
  $ await 2 sh -c 'cat pid.0 pid.1 | wc -l'; kill -KILL $victim
  $ await '' squeue -h; ls -d /proc/$(cat pid.0) /proc/$(cat pid.1) 2>/dev/null | wc -l
  0

A node that says nothing is named, and the step's other tasks do not wait for it.

  $ kill -STOP $(cat "$DROVER_DIR/run/n3.pid")
  $ srun --msg-timeout=1 -w n1,n3 sleep 300 2>err || grep -o -m1 'n3 could not launch the step: no answer in 1s' err
  n3 could not launch the step: no answer in 1s
  $ kill -CONT $(cat "$DROVER_DIR/run/n3.pid"); await '' squeue -h

A node that is set down under a step ends it, though that node says nothing.

  $ rm up; srun -w n3,n4 sh -c '[ $SLURMD_NODENAME = n3 ] || touch up; exec sleep 300' 2>err & running=$!
  $ await up ls up; kill -STOP $(cat "$DROVER_DIR/run/n4.pid"); scontrol update nodename=n4 state=down reason=test
  $ wait $running || grep -o -m1 'DUE TO NODE FAILURE' err; kill -CONT $(cat "$DROVER_DIR/run/n4.pid")
  DUE TO NODE FAILURE
