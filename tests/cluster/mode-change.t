Nodes change modes through a RebootProgram that restarts their agents.

n1 comes back in the wrong mode, and is marked so. The job runs on n2.

  $ sbatch -Q -C cache --wrap 'echo $SLURMD_NODENAME $(cat n2.mode) >ran'; await 'n2 cache' cat ran; cat boots
  n1 cache
  n2 cache
  $ sinfo -h -N -p long -o '%N %b %E'
  n1 intel,ib,flat Came back in the wrong mode: wanted cache, has flat
  n2 intel,ib,cache none
  $ sacct -nDPX -j 1 -o state,nodelist | head -1
  BOOT_FAIL|n1

A node that is in the mode is preferred, and some modes need no reboot.

  $ scontrol update NodeName=n1 State=RESUME; srun -Q -C cache printenv SLURMD_NODENAME; srun -Q -C hot cat n3.mode; wc -l <boots
  n2
  hot
  2
  $ sbatch -C 'flat&cache' --wrap true 2>&1 | grep -c MutuallyExclusive
  1

Only an administrator's job may ask for a reboot.

  $ as-user games srun --reboot true 2>&1 | head -1
  srun: error: Unable to allocate resources: Access/permission denied
  $ srun -Q --reboot -w n4 tail -1 boots | xargs
  n4

`scontrol reboot` waits for the node's job, and leaves the node as asked.

  $ sbatch -Q -w n4 --wrap 'until [ -e go ]; do sleep 0.1; done'; touch slow; await R squeue -h -o %t
  $ scontrol reboot ASAP nextstate=DOWN reason=kernel n4; sinfo -h -p gpu -n n4 -o '%t %T %E'
  drng@ draining@ kernel
  $ touch go; await 'boot^ reboot^ kernel : reboot issued' sinfo -h -p gpu -n n4 -o '%t %T %E'
  $ scontrol show node n4 | grep -o ' State=[^ ]*\|NextState=.*' | xargs
  State=DOWN+DRAIN+REBOOT_ISSUED NextState=DOWN
  $ rm slow; await 'down kernel : reboot issued : reboot complete' sinfo -h -p gpu -n n4 -o '%t %E'
  $ scontrol reboot; scontrol reboot nextstate=up n1
  Missing node list. Specify ALL|<NodeList>
  Invalid state: up
  Valid states: DOWN, RESUME
  [1]
