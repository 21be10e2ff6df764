drover why says what a job waits for.

  $ says() { drover why "$1" >why; for word in "${@:2}"; do grep -qiF -- "$word" why || cat why; done; }
  $ sbatch -Q --hold --wrap true; says 1 held 'scontrol release 1'
  $ sbatch -Q --dependency=afterok:1 --wrap true; says 2 'job 1'
  $ sbatch -Q -w n1 --exclusive --wrap 'sleep 300'; await R squeue -h -j 3 -o %t
  $ sbatch -Q -w n1 --wrap true; says 4 "job 3" CPU
  $ scontrol update JobId=4 OverSubscribe=NO; says 4 '1 whole node'

It says what a job died of, though the job could leave no word of its own.

  $ touch plain; sbatch -Q --wait -o plain/out --wrap true
  [1]
  $ says 5 "$PWD/plain" 'not a directory'
  $ printf '#!/no/such/shell\ntrue\n' >orphan.sh; sbatch -Q --wait orphan.sh || echo failed
  failed
  $ says 6 /no/such/shell interpreter

A job that never was is an error.

  $ drover why 999 2>&1 | grep -o 'Invalid job id specified'
  Invalid job id specified
  $ drover why soon 2>/dev/null
  [2]

Of a job that ended badly it gives the cause, and the last lines of its errors as plain text.

  $ why() { drover why "$1" | sed -E 's/after [0-9]+:[0-9]+/after TIME/; /^Its errors go to/d'; }
  $ sbatch -QW -e errors --wrap 'seq 20 >&2; printf "10%%\r99%%\n\033[2Jgone\n" >&2; srun -J solve sh -c "exit 3" 2>/dev/null; exit 4'
  [4]
  $ why 7 | sed 4,10d
  Job 7 failed after TIME: its script exited with code 4.
  Step 7.0 (solve) exited with code 3.
  The last lines of job 7's errors:
    | 20
    | 99%
    | \u{1b}[2Jgone

It says who sent a signal.

  $ sbatch -Q --wrap 'touch up; exec sleep 300'; await up ls up; scancel -b -s USR1 8; await '' squeue -hj 8; why 8
  Job 8 was killed by signal 10 (USR1) after TIME.
  Its owner, *, sent the signal with scancel. (glob)
  $ sbatch -QW --wrap 'kill -TERM $$'; why 9
  Job 9 was killed by signal 15 (TERM) after TIME.
  Drover did not send it: a process on the node did.
  $ sbatch -QW --wrap 'exit 139'; why 10
  Job 10 failed after TIME: its script exited with code 139.
  That is a shell's code for a command killed by signal SEGV. That signal means a crash.

It names the node that was lost, and what is wrong with that.

  $ sbatch -Q -w n2 --no-requeue --wrap 'sleep 300'; await R squeue -hj 11 -o %t
  $ scontrol update nodename=n2 state=down reason='fan broke'; says 11 'lost node n2' 'out of service: fan broke'

It names an administrator who ended another's job.

  $ as-user games sbatch -Q --hold --wrap true; scancel 12; why 12
  Job 12 was cancelled by an administrator (root, uid 0) before it started.

It gives the limit of a job that ran out of time.

  $ sbatch -Q --wrap 'echo going; touch going; sleep 300'; await going ls going; scontrol update job=13 EndTime=now+2
  $ await '' squeue -hj 13; says 13 'reached its time limit' 'Its limit was 00:0' '| going'

A request that no node can meet is refused with the part that is too large, and the most on offer.

  $ for big in --mem=1T -c99 --gpus-per-node=3; do sbatch $big --wrap true 2>&1 | grep -o 'the job needs.*'; done
  the job needs 1048576 MiB on a node, and the most on offer in partition debug is 16000
  the job needs 99 CPUs on a node, and the most on offer in partition debug is 8
  the job needs 3 gpu on a node, and the most on offer in partition debug is 2
