SIGHUP reads the configuration again. A file with a mistake changes nothing, and the log says why.

  $ controller=$(cat "$DROVER_DIR/run/controller.pid")
  $ echo 'PartitionName=added Nodes=n1' >>"$ETC/slurm.conf"; kill -HUP $controller
  $ await added sinfo -h -p added -o %R
  $ cp "$ETC/slurm.conf" good.conf
  $ printf 'PartitionName=never Nodes=n1\nKilWait=1\n' >>"$ETC/slurm.conf"; kill -HUP $controller
  $ await 1 grep -c 'SIGHUP changed nothing.*KillWait' "$DROVER_DIR/log/controller.log"
  $ sinfo -h -p added,never -o %R
  added
  $ cp good.conf "$ETC/slurm.conf"

A controller that stands still for longer than SlurmdTimeout does not blame its nodes.

  $ sbatch --parsable -w n1 --wrap 'echo ran >>started; until [ -e go ]; do sleep 0.1; done'
  1
  $ await ran cat started
  $ kill -STOP $controller; sleep 5; kill -CONT $controller
  $ touch go
  $ await COMPLETED sacct -nPX -D -j 1 -o state
  $ await idle sinfo -h -p debug -o %T

SIGTERM stops it, and a command that waits meanwhile gets its answer from the next controller.

  $ sbatch -Q --wait --wrap 'touch waiting; until [ -e again ]; do sleep 0.1; done; exit 5' 2>/dev/null & waiter=$!
  $ await waiting ls waiting
  $ kill $controller; await '' cat "$DROVER_DIR/run/controller.pid"
  $ touch again; drover up >up.log 2>&1 || cat up.log
  $ wait $waiter
  [5]
