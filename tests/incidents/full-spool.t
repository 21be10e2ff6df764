A node's spool is on a small disk that only its cluster's daemons can see. The controller's disk has room.

  $ mkdir -p c/spool
  $ sed -n 's/^SlurmctldPort=//p' "$ETC/slurm.conf" | awk '{ print "SlurmctldPort=" $1 + 7 }' >small.conf
  $ printf '%s\n' 'SlurmctldHost=localhost(127.0.0.1)' SlurmdTimeout=10 'NodeName=m1 NodeAddr=127.0.0.1 CPUs=1' \
  >   'PartitionName=p Nodes=m1 Default=YES' >>small.conf
  $ export DROVER_DIR=$PWD/c; trap 'touch go; drover down >/dev/null 2>&1' EXIT
  $ unshare --mount sh -c 'mount -t tmpfs -o size=16m none c/spool && drover up --config small.conf' >up.log 2>&1
  $ inside() { nsenter --mount --wd --target "$(cat c/run/controller.pid)" "$@"; }
  $ sbatch -Q --wrap 'echo $PPID >supervisor; until [ -e go ]; do sleep 0.1; done; exit 7'
  $ await yes sh -c 'test -s supervisor && echo yes'

A job ends while the spool is full and its agent is dead, and its exit code is kept.

  $ fill() { inside sh -c "cat /dev/zero >>$PWD/c/spool/filler" 2>/dev/null || :; }
  $ fill; crash m1; touch go
  $ await gone sh -c 'test -e /proc/$(cat supervisor) || echo gone'
  $ inside drover up >up.log 2>&1 || cat up.log
  $ await 'FAILED|7:0' sacct -nPX -j 1 -o state,exitcode

A job that cannot be spooled waits, and the node says why. Both go on by themselves when there is room.

  $ { echo '#!/bin/sh'; echo 'echo ran >>runs'; head -c 500000 /dev/urandom | base64 | sed 's/^/# /'; } >large
  $ fill; sbatch -Q large
  $ await 'drained: Spool directory is full; the node resumes when there is room' sinfo -h -o '%T: %E'
  $ inside rm "$PWD/c/spool/filler"
  $ await COMPLETED sacct -nPX -j 2 -o state; cat runs
  ran

An administrator's drain is not lifted with it.

  $ scontrol update NodeName=m1 State=DRAIN Reason=repairs; crash m1; inside drover up >up.log 2>&1; sleep 3
  $ sinfo -h -o '%T: %E'
  drained: repairs
