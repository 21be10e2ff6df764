Agents on other machines become the binary that is installed there. Here n1 and a login node each have a directory and a binary.

  $ new=$(readlink -f "$DROVER_DIR/bin/drover"); crash n1
  $ trap 'for name in n1 login; do "$new" down --dir $name >/dev/null; done' EXIT
  $ for name in n1 login; do
  >   cp "$new" $name.binary; ./$name.binary $(drover invite --nodes $name 2>/dev/null | cut -d' ' -f2,3) --node $name --dir $name >/dev/null
  > done
  $ pid=$(cat n1/run/n1.pid); runs() { test /proc/$(cat $1/run/$1.pid)/exe -ef $1.binary; }
  $ srun -w n1 sh -c 'echo before; until [ -e go ]; do sleep 0.1; done; echo after' >lines 2>err & session=$!
  $ await 1 grep -c . lines

The controller runs in the foreground, as under a service manager, and so keeps its process too.

  $ crash controller; drover controller >>controller.log 2>&1 & controller=$!
  $ await 4 sh -c 'sinfo -h -N -p debug -r -o %N | wc -l'; await 1 grep -c 'Drover.*controls' controller.log
  $ await 2 grep -c registered login/log/login.log

The upgrade stops at the first that fails, and that agent goes on as it was.

  $ mv login.binary login.good; printf '#!/bin/sh\necho drover 0.0.1\n' >login.binary; chmod +x login.binary; rm login.good
  $ drover upgrade --all --at-once 1 2>&1 | sed -n '/Restarting/,$p'
  [1/6] Restarting the controller.
  [2/6] Restarting the agent of n2.
  [3/6] Restarting the agent of n3.
  [4/6] Restarting the agent of n4.
  [5/6] Restarting the agent of login.
  Left the agent of login: its group failed.
  Left the agent of n1: the upgrade stopped before it.
  drover: error: stopped at the agent of login: login: */login.binary is Drover 0.0.1; install Drover * there (glob)
  $ DROVER_DIR=login "$new" squeue -h -o %T
  RUNNING

  $ for name in n1 login; do install "$new" $name.new; mv $name.new $name.binary; done; runs n1
  [1]
  $ drover upgrade --all | tail -n1
  6 daemon(s) now run Drover *. (glob)
  $ runs n1 && runs login && test $pid = $(cat n1/run/n1.pid) && test $controller = $(cat "$DROVER_DIR/run/controller.pid")
  $ touch go; wait $session; tail -n1 lines
  after
  $ await '' sh -c "ps -o stat= --ppid $pid | grep Z; true"

A configuration that this release cannot read stops it before anything is touched.

  $ echo 'NodeName=n9 CPUs=many' >>"$ETC/slurm.conf"; drover upgrade --all --json 2>/dev/null >said
  [1]
  $ sed -i '$d' "$ETC/slurm.conf"; python3 -c 'import json; d = json.load(open("said")); print(d["checks"][-1]["result"], d["restarted"])'
  failed []
  $ kill $controller; wait $controller; "$new" down --dir n1 >/dev/null
