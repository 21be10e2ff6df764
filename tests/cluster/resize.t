A running job gives back nodes and licences.

  $ cat >job.sh <<'END'
  > #!/bin/sh
  > srun true
  > scontrol update job=$SLURM_JOB_ID NumNodes=2 Licenses=matlab:1
  > . ./slurm_job_${SLURM_JOB_ID}_resize.sh
  > srun printenv SLURMD_NODENAME | sort
  > srun -w n2 -N1 -n1 sleep 600; sleep 600
  > END
  $ sbatch -Q -N4 -n4 --exclusive -L matlab:2 -o out job.sh; await 1 sh -c 'squeue -hs | grep -c sleep'; cat out
  To reset Slurm environment variables, execute
    For bash or sh shells:  . ./slurm_job_1_resize.sh
    For csh shells:         source ./slurm_job_1_resize.csh
  n1
  n2
  $ squeue -h -o '%D %N %C %W'; srun -N2 -L matlab printenv SLURMD_NODENAME | sort
  2 n[1-2] 16 matlab:1
  n3
  n4
  $ sacct -nPX -j 1 -o alloctres | grep -o 'billing=[0-9]*'
  billing=16
  $ for change in NumNodes=3 NodeList=n2 NodeList=n1,n4 NodeList=n1 Licenses=matlab:2; do scontrol update job=1 $change 2>&1 | tail -1; done
  scontrol: a running job can only shrink; give a number from 1 to 2
  scontrol: the job must keep n1, its first node
  scontrol: the job has no node n4, and can only shrink
  scontrol: step 1.2 runs on those nodes; end it with `scancel 1.2`
  scontrol: a running job can give licences back, and get no more matlab

Its processes can be listed on their nodes.

  $ scontrol listjobs; scontrol liststeps n2
  JOBID
  1
  JOBID    STEPID
  1        2
  $ await '1 2 0 0' sh -c 'scontrol listpids 1.2 | awk "NR > 1 { print \$2, \$3, \$4, \$5 }"'
  $ scontrol pidinfo "$(scontrol listpids 1.2 | awk 'NR == 2 { print $1 }')" | cut -d' ' -f1-3; scontrol pidinfo $$ 2>&1 | head -1
  Slurm JobId=1 ends
  slurm_get_rem_time is * (glob)
  Failed to locate job for requested pid
  $ scancel 1.2; await '' sh -c 'squeue -hs | grep sleep'; scontrol -Q update job=1 NodeList=n1; squeue -h -o %N
  n1

A job that waits gets a task for each node that it is given.

  $ id=$(sbatch --parsable -H -n2 --wrap true); scontrol update job=$id NumNodes=3 Switches=1@2; squeue -h -j $id -o '%D %C'
  3 3
  $ scontrol show job $id | grep -o 'Switches=.*'; scontrol update job=$id NumNodes=2 NumTasks=1 2>&1 | tail -1
  Switches=1@00:02:00
  scontrol: 1 tasks cannot use 2 nodes; raise NumTasks
