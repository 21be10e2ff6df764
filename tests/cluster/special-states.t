Exit codes that requeue a job, unless its owner has forbidden that.

  $ sbatch -Q --wrap 'exit ${SLURM_RESTART_COUNT:-21}'; sbatch -Q --wrap 'test -n "$SLURM_RESTART_COUNT" || exit 9'
  $ sbatch -QW --no-requeue --wrap 'exit 7'
  [7]
  $ await 'SPECIAL_EXIT (JobHeldUser)' squeue -h -t SE -o '%T %R'; scontrol release 2; drover wait 1 2
  1  FAILED  1:0
  2  COMPLETED  0:0
  [1]
  $ sacct -nPXD -j 1,2 -o jobid,exitcode | sort
  1|1:0
  1|21:0
  2|0:0
  2|9:0

A job that was sent SIGSTOP shows that, and scontrol can hold one in the special state.

  $ sbatch -Q --wrap 'touch began; sleep 600'; await began ls began
  $ scancel -f -s STOP 4; squeue -h -o %t; scancel -f -s CONT 4; squeue -h -o %t
  ST
  R
  $ scontrol requeuehold State=SpecialExit 4; await SE squeue -h -o %t; scontrol show job 4 | grep -o 'JobState=[A-Z_]*'
  JobState=SPECIAL_EXIT
  $ scontrol requeue State=SpecialExit 4
  Invalid state specification State=SpecialExit
  scontrol: write scontrol requeuehold State=SpecialExit JOB
  [1]
  $ scancel -t PD 4; squeue -h
