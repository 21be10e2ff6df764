Hooks that are missing, that wait, and whose daemons crash.

  $ script() { printf '#!/bin/sh\n%s\n' "$2" >$1; chmod +x $1; }
  $ gated='echo $$ >>pids.$SLURM_JOB_ID; until [ -e go.$SLURM_JOB_ID ]; do sleep 0.1; done'
  $ alive() { for pid in $(cat pids.$1); do grep -qs '^State:.[^Z]' /proc/$pid/status && echo alive || echo gone; done | xargs; }

A program that is missing is a finding.

  $ await 1 sh -c 'drover doctor | grep -c "Node n.1-4. cannot run its HealthCheckProgram, .*/health: No such file"'

Lines run in order, and the matches of a pattern in reverse. A hook finds the cluster's commands.

  $ mkdir prolog.d; for n in 1 2; do script prolog.d/$n "echo $n >>$PWD/order"; done
  $ echo 'squeue -h -j $SLURM_JOB_ID -o "%T %r" >>order' >prolog_slurmd
  $ srun true; cat order; rm prolog.d/*
  CONFIGURING Prolog
  2
  1

A job at a gate says what it waits for. If the agent crashes, its prolog is killed and runs again.

  $ echo "$gated" >prolog_slurmd; sbatch -Q -w n1 --wrap 'echo ran >>ran.2'; await 1 grep -sc . pids.2
  $ drover why 2
  Job 2 has been given n1, and is CONFIGURING.
  The job has been at the Prolog gate for *, and waits for */site-hook and */prolog.d/* to end on its nodes (n1). The deadline is in *. (glob)
  $ crash n1; drover up >up.log 2>&1; await 'gone alive' eval "$(declare -f alive); alive 2"

It goes on while the controller is away, and the job then runs once.

  $ crash controller; touch go.2; drover up >up.log 2>&1
  $ await COMPLETED sacct -nPX -j 2 -o state; cat ran.2; alive 2
  ran
  gone gone

The controller's own prolog runs again after a crash, and is killed when its job is cancelled.

  $ mv prolog_slurmd prolog_slurmctld; sbatch -Q --wrap true; await 1 grep -sc . pids.3
  $ crash controller; drover up >up.log 2>&1; await 'gone alive' eval "$(declare -f alive); alive 3"
  $ scancel 3; await 'gone gone' eval "$(declare -f alive); alive 3"; await '' squeue -h

salloc says that it waits.

  $ touch go.4; salloc -w n2 true
  salloc: Granted job allocation 4
  salloc: Waiting for resource configuration
  salloc: Nodes n2 are ready for job
  salloc: Relinquishing job allocation 4

Nobody waits for an epilog but the job's nodes.

  $ mv prolog_slurmctld epilog_slurmd; await '' squeue -h; sbatch -Q --wait -w n1 --wrap true; srun -w n2 true
  $ await $'5 COMPLETING\n6 COMPLETING' squeue -h -S i -o '%i %T'
  $ touch go.5 go.6; await '' squeue -h; rm epilog_slurmd

A failure reaches srun with what the program said.

  $ echo 'echo no scratch >&2; exit 4' >prolog_slurmd; srun -w n3 true
  srun: Job allocation 7 has been revoked.
  *n3 could not run its Prolog: */site-hook exited with status 4, saying "no scratch". The node is drained until an administrator resumes it (glob)
  [1]
