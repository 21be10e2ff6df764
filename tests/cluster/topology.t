A job stays under one switch if it can.

  $ scontrol show topology
  SwitchName=left Level=0 LinkSpeed=1 Nodes=n[1-2]
  SwitchName=right Level=0 LinkSpeed=1 Nodes=n[3-4]
  SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=left,right
  $ sbatch -Q -w n1 --exclusive --wrap 'sleep 300'
  $ sbatch -Q --wait -N2 -o out --wrap 'echo $SLURM_JOB_NODELIST $SLURM_TOPOLOGY_ADDR $SLURM_TOPOLOGY_ADDR_PATTERN'; cat out
  n[3-4] top.right.n3 switch.switch.node

With --switches it waits for that, but only for as long as it says.

  $ sbatch -Q -w n4 --exclusive --wrap 'sleep 300'
  $ sbatch -Q -N2 --switches=1@0:03 --wrap 'sleep 300'; squeue -h -j 4 -o %t
  PD
  $ await 'R n[2-3]' squeue -h -j 4 -o '%t %N'
