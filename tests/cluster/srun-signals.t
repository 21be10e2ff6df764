How srun and salloc take signals, cancellation and a reader that leaves.

  $ terminal() { python3 "$TESTDIR/../conformance/steps/terminal.py" "$@"; }

One Ctrl-C shows the tasks, and a second within a second ends them.

  $ terminal srun -n2 sh -c 'echo started; exec sleep 300' <<'END'
  > see started
  > ctrl c
  > see one more within 1 sec to abort
  > see tasks 0-1: running
  > ctrl c
  > see sending Ctrl-C to StepId=1.0
  > END
  exit (130|143) (re)

With --disable-status the tasks get the first, and may carry on.

  $ terminal srun -X sh -c 'trap "echo caught; exit 4" INT; echo started; while :; do sleep 0.1; done' <<'END'
  > see started
  > ctrl c
  > see caught
  > END
  exit 4

Ctrl-C takes a job that waits out of the queue.

  $ printf 'see is held\nctrl c\nsee has been revoked\n' | terminal srun --hold true; await '' squeue -h
  exit 1

The terminal gets its modes back even if srun is killed outright.

  $ cat >killer <<'END'
  > before=$(stty -g); exec 3<&0
  > srun --pty sh -c 'touch up; exec sleep 300' <&3 &
  > await up ls up; [ "$(stty -g)" != "$before" ] && kill -KILL $! && await "$before" sh -c 'stty -g <&3' && echo restored
  > END
  $ echo 'see restored' | terminal bash killer
  exit 0

A cancelled job fails srun, even if its tasks leave in good order.

  $ srun sh -c 'trap "exit 0" TERM; scancel $SLURM_JOB_ID; sleep 300 & wait' 2>err
  [1]
  $ grep -o 'Job step aborted' err
  Job step aborted

--wait ends the tasks that outlive the first.

  $ srun -n2 --wait=1 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 300' 2>&1 | grep -oE 'First task exited|task 1: Killed'
  First task exited
  task 1: Killed

A reader that leaves ends the step, as in any pipeline.

  $ srun -N2 yes | head -n1; await '' squeue -h
  y

A reader that stalls does not keep srun from being ended.

  $ mkfifo stalled; exec 4<>stalled; rm up; srun sh -c 'touch up; exec yes' >stalled 2>/dev/null & stuck=$!
  $ await up ls up; kill $stuck; wait $stuck || echo ended; exec 4<&-; await '' squeue -h
  ended

salloc --kill-command signals its command when the job is cancelled.

  $ salloc -Q -KUSR1 sh -c 'trap "echo told; exit 0" USR1; scancel $SLURM_JOB_ID; while :; do sleep 0.1; done' 2>/dev/null
  told
