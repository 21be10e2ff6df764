drover history lists what happened to a job, and who did it.

  $ history() { drover history "$@" | sed -E 's/^[0-9-]{10}T[0-9:]{8}  //; s/after [0-9:]+$/after TIME/'; }
  $ as-user games sbatch -Q --hold -w n1 --wrap 'trap : USR1; touch up.$SLURM_RESTART_COUNT; while :; do sleep 1; done'
  $ scontrol update job=1 TimeLimit=5 Comment=secret; as-user games scontrol release 1; await up. ls up.
  $ as-user games scancel -b -s USR1 1; scontrol suspend 1; scontrol resume 1; scontrol requeue 1; await up.1 ls up.1
  $ as-user games scancel 1; await '' squeue -h -t all
  $ history 1
  1  games  submitted as a batch job, held
  1  root   edited: TimeLimit=00:05:00, Comment
  1  games  released
  1  -      started on n1
  1  games  signal USR1 sent to its script
  1  root   suspended
  1  root   resumed
  1  root   requeued
  1  -      ended as REQUEUED: it was requeued after TIME
  1  -      back in the queue, for attempt 2
  1  -      started on n1
  1  games  ended as CANCELLED: it was cancelled by its owner, games, after TIME
  $ as-user games drover history --json 1 | grep -c '"text"'
  12

Each task of an array has its own.

  $ sbatch -Q --hold -a 1-3 --wrap true; scancel 2_2; history 2_2
  2    root  submitted as an array, held
  2_2  root  ended as CANCELLED: it was cancelled by its owner, root, before it started

PrivateData hides it, and a job that never was has none.

  $ as-user games drover history 2
  drover: error: Access/permission denied* (glob)
  [1]
  $ drover history 99
  drover: error: Invalid job id specified* (glob)
  [1]
