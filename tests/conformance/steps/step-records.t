A step, a step that waits and salloc all outlive a restart of the controller.

  $ cat >job <<'END'
  > srun -n1 sh -c 'touch up; until [ -e go ]; do sleep 0.1; done; echo first' &
  > await up ls up
  > srun -Q -n1 echo second
  > wait
  > END
  $ salloc -Q -n1 sh job >out 2>err &
  $ await $'1.0 RUNNING\n1.1 PENDING' sh -c 'squeue -h -s -O stepid,stepstate | xargs -n2'
  $ drover why 1 | grep -o 'Step 1.1 waits'
  Step 1.1 waits
  $ crash controller; drover up >up.log 2>&1; touch go; wait $!; sort out
  first
  second
  $ sacct -nP -j 1 -o jobid,state
  1|COMPLETED
  1.0|COMPLETED
  1.1|COMPLETED

When srun is killed, its job and its step are ended.

  $ srun sh -c 'touch running; exec sleep 300' & await running ls running
  $ disown $!; kill -KILL $!; await '' squeue -h
  $ sacct -nP -j 2 -o jobid,state | cut -d' ' -f1
  2|CANCELLED
  2.0|CANCELLED

A step's time limit can be changed, and it is suspended with its job.

  $ salloc -Q --no-shell -N2 -w 'n[1-2]'
  $ srun --jobid=3 -t5 sh -c 'touch third; exec sleep 300' 2>/dev/null & await third ls third
  $ scontrol update StepId=3.0 TimeLimit=+2; scontrol suspend 3; squeue -h -s -O stepid,stepstate,timelimit | xargs
  3.0 SUSPENDED 7:00
  $ scontrol resume 3; scancel 3.0; wait

In an ordinary job, each part of a step gets nodes of its own.

  $ srun --jobid=3 -l -n1 -N1 printenv SLURMD_NODENAME : -n1 -N1 sh -c 'echo other $SLURMD_NODENAME' | sort
  0: n1
  1: other n2
  $ scancel 3

A job's script gets the variables that make mpirun use srun, unless its submitter has chosen otherwise.

  $ OMPI_MCA_plm_slurm_args=-l sbatch -Q --wait -o vars --wrap 'echo $HYDRA_BOOTSTRAP $OMPI_MCA_plm_slurm_args'; cat vars
  slurm -l
