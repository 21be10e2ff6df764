Nodes are powered down and up by scripts that stop and start their agents.

  $ state() { sinfo -h -n "$1" -o %t | sort -u; }; export -f state
  $ flags() { scontrol show node "$1" | grep -o ' State=[^ ]*' | cut -d= -f2; }

Cloud nodes begin powered down. c2, which is preferred, never comes up, so a job that gets it moves to c1.

  $ flags c1
  IDLE+CLOUD+POWERED_DOWN
  $ srun -Q -p cloud -w c1 printenv SLURMD_NODENAME
  c1
  $ await 'idle~' state c1
  $ sbatch -Q -p cloud --wrap 'echo $SLURMD_NODENAME $SLURM_RESTART_COUNT $(scontrol show node c1 | grep -o "NodeAddr=[^ ]*") >ran'
  $ await 'c1 1 NodeAddr=127.0.0.1' cat ran; await 'idle~' state c1
  $ sinfo -h -p cloud -n c2 -o '%t %E'; scontrol show node c1 | grep -o 'NodeAddr=[^ ]*'
  down~ ResumeTimeout reached
  NodeAddr=c1
  $ await 'down c1,down c1,failed c2,up c1,up c1' sh -c 'sort power.log | paste -sd,'
  $ drover doctor | grep -c 'c2 is down ("ResumeTimeout reached")'
  1

A busy node goes down once its job has ended.

  $ sbatch -Q -w n1 --wrap 'until [ -e go ]; do sleep 0.1; done'; await mix state n1
  $ scontrol power down n1; state n1
  mix!
  $ touch go; await 'idle~' state n1

A job that needs it waits, and says why, even across a crash of the controller.

  $ touch slow; id=$(sbatch --parsable -w n1 --wrap 'srun echo up >woke'); state n1
  mix#
  $ drover why $id | grep -c 'Node n1 is being powered up'
  1
  $ sleep 1; sacct -nPX -j $id -o elapsedraw,cputimeraw
  0|0
  $ await "n1 $id" sh -c "grep -oE '\"(nodes_resume|job_id)\":[^,]*' resume.json | cut -d: -f2 | tr -d '\"' | sort -r | xargs"
  $ crash controller; drover controller >controller.log 2>&1 &
  $ await CONFIGURING squeue -h -j $id -o %T; rm slow; await up cat woke

Exclusions can be changed.

  $ scontrol update SuspendExcNodes+=n[1-2]; scontrol update SuspendExcNodes-=n1; scontrol show config | grep ^SuspendExcNodes | xargs
  SuspendExcNodes = n2

An agent can bring its own description, and joins the partitions whose node sets it fits.

  $ drover agent --node d1 -Z --conf 'CPUs=3 RealMemory=500 Feature=late' >d1.log 2>&1 &
  $ await 'd1 3 idle' sinfo -h -p late -o '%N %c %t'; flags d1; srun -p late printenv SLURMD_NODENAME
  IDLE+DYNAMIC_NORM
  d1
  $ kill $!; wait $!; await '' squeue -h; scontrol delete NodeName=d1

A node that an administrator has created is powered up like any other.

  $ scontrol create NodeName=d[2-3] CPUs=2 RealMemory=500 Feature=late State=CLOUD; sinfo -h -p late -o '%N %t'
  d[2-3] idle~
  $ srun -Q -p late printenv SLURMD_NODENAME
  d2
  $ scontrol create NodeName=d[4-9] State=FUTURE 2>&1 | grep -c 'MaxNodeCount is 8'
  1
  $ scontrol delete NodeName=n1 2>&1 | head -1
  delete_node NodeName=n1: Invalid node state specified
  $ scontrol power down force d2; await 'idle~' state d2
  $ kill $(jobs -p); wait; drover up >up.log 2>&1 || cat up.log
