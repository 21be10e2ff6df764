A second cluster has its whole directory, logs and spool included, on a small disk that only its daemons can see.

  $ mkdir disk
  $ sed -n 's/^SlurmctldPort=//p' "$ETC/slurm.conf" | awk '{ print "SlurmctldPort=" $1 + 7 }' >small.conf
  $ cat >>small.conf <<CONF
  > SlurmctldHost=localhost(127.0.0.1)
  > SlurmdParameters=config_overrides
  > SelectTypeParameters=CR_Core
  > SlurmdTimeout=3
  > SelectTypeParameters=CR_CPU
  > NodeName=m1 NodeAddr=127.0.0.1 CPUs=2
  > PartitionName=p Nodes=m1 Default=YES
  > CONF
  $ unshare --mount sh -c 'mount -t tmpfs -o size=16m none disk && drover up --dir disk/c --config small.conf &&
  >   cp disk/c/run/controller.pid .' >up.log 2>&1 || cat up.log
  $ disk=/proc/$(cat controller.pid)/root$PWD/disk
  $ export DROVER_DIR=$disk/c
  $ stop() { rm -f "$disk/filler"; touch go1 go2; drover down >/dev/null 2>&1; }; trap stop EXIT
  $ for n in 1 2; do sbatch --parsable --wrap "echo ran >>started$n; until [ -e go$n ]; do sleep 0.1; done; exit $n"; done
  1
  2
  $ await ran cat started1; await ran cat started2
  $ sbatch --parsable --wait --wrap true >waited & waiting=$!
  $ await 3 squeue -h -t PD -o %i

Once the disk is full, a submission is refused with the cause. A script this large cannot fit in what the store has.

  $ cat /dev/zero 2>/dev/null >"$disk/filler"
  [1]
  $ { echo '#!/bin/sh'; head -c 2000000 /dev/urandom | base64 | sed 's/^/# /'; } >large
  $ sbatch large 2>refusal
  [1]
  $ grep -c 'I/O error writing script/environment to file' refusal; grep -c 'the disk is full' refusal
  1
  1
  $ sbatch --wrap true 2>&1 | grep -c 'the disk is full'
  1
  $ drover doctor | grep -c 'the disk is full'
  1

Jobs go on, one ends meanwhile, reads are answered, and the node is not lost although SlurmdTimeout passes.

  $ touch go1; sleep 4
  $ sacct -nPX -j 2,3 -o jobid,state
  2|RUNNING
  3|PENDING
  $ sinfo -h -o %T
  allocated

When space returns, so does everything else. No job ran twice, and no refused one exists.

  $ rm "$disk/filler"
  $ sbatch --parsable --wait large
  4
  $ wait $waiting; echo "exit $?"
  exit 0
  $ touch go2
  $ await 'FAILED|2:0' sacct -nPX -j 2 -o state,exitcode
  $ sacct -nPX -o jobid,state,exitcode
  1|FAILED|1:0
  2|FAILED|2:0
  3|COMPLETED|0:0
  4|COMPLETED|0:0
  $ cat started1 started2
  ran
  ran
  $ drover doctor | grep -c 'the disk is full'
  0
  [1]
