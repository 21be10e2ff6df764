A prolog that hangs is killed with its children, and the job runs elsewhere.

  $ echo '[ $SLURM_JOB_RESTART_COUNT = 1 ] || { sleep 300 & echo $! >child; wait; }' >prolog_slurmd
  $ sbatch -Q --wait -o out --wrap 'echo $SLURMD_NODENAME'; cat out
  n2
  $ grep -s '^State:.[^Z]' /proc/$(cat child)/status; sinfo -h -p debug -n n1 -o '%T %E'
  drained Prolog error
  $ drover history 1 | sed -E 's/^[^ ]+ +1 +[^ ]+ +//; s| /[^ ]*/site-hook| HOOK|; s/\. The node.*//; s/after [0-9:]+$/after TIME/'
  submitted as a batch job
  allocated n1
  failed at the Prolog gate: n1 could not run its Prolog: HOOK was killed after 3 s
  ended as REQUEUED: it never ran: n1 could not run its Prolog: HOOK was killed after 3 s
  left the Epilog gate
  back in the queue, for attempt 2
  allocated n2
  passed the Prolog gate
  started on n2
  ended as COMPLETED: it completed on n2 after TIME
