drover logs shows what a job has written, each stream on its own.

  $ sbatch -QW -e err --wrap 'seq 3; echo oops >&2'; drover logs 1 2>seen; cat seen
  1
  2
  3
  oops
  $ drover logs --stderr 1; drover logs --stdout -n 1 1; drover logs -n 0 1
  oops
  3

A file of many chunks comes whole, from any line, and a reader may leave early.

  $ sbatch -QW --wrap 'seq 200000; printf "\377\0end"'; drover logs 2 | cmp - slurm-2.out
  $ for count in 1 100000 999999; do drover logs -n $count 2 | cmp - <(tail -n $count slurm-2.out); done
  $ drover logs 2 | head -1
  1

With -f it waits for the job, keeps up across a requeue and a restart of the controller, and ends with the job.

  $ sbatch -Q --hold --wrap 'echo run ${SLURM_RESTART_COUNT:-0}; until [ -e go ]; do sleep 0.1; done; echo last'
  $ drover logs 3
  drover: error: job 3 has not started; -f waits for it, and `drover why 3` says what holds it
  [1]
  $ drover logs -f 3 >live 2>said & await 'drover: waiting for job 3 to start' cat said
  $ scontrol release 3; await 'run 0' cat live
  $ scontrol requeue 3; await 1 grep -c 'run 1' live
  $ crash controller; drover up >/dev/null; touch go; wait $!; grep -v CANCELLED live | uniq
  run 0
  run 1
  last

The tasks of an array are shown in turn.

  $ sbatch -QW -a 1-2 --wrap 'echo task $SLURM_ARRAY_TASK_ID'; drover logs 4; drover logs 4_2
  ==> 4_1 <==
  task 1
  ==> 4_2 <==
  task 2
  task 2
  $ drover logs -f 4
  drover: error: Invalid job id specified*name one task, as in 4_1* (glob)
  [1]

The file is opened as whoever asks, and for root as the job's owner.

  $ echo secret >secret; chmod 600 secret
  $ id=$(umask 077; as-user games sbatch --parsable -W -o mine --wrap 'echo mine'); as-user games drover logs $id; drover logs $id
  mine
  mine
  $ as-user nobody drover logs $id
  drover: error: *cannot read */mine on n?: Permission denied* (glob)
  [1]
  $ as-user games ln -sf secret mine; drover logs $id
  drover: error: *cannot read */mine on n?: Permission denied* (glob)
  [1]

What is no file, or is gone, is said at once.

  $ rm mine; mkfifo mine; drover logs $id
  drover: error: *not a regular file* (glob)
  [1]
  $ rm mine; drover logs $id
  drover: error: there is no */mine on n? (glob)
  [1]
  $ drover logs 999
  drover: error: Invalid job id specified* (glob)
  [1]

From a login node, a user follows a file on a disk that only the job's node has.

  $ mkdir local; crash n3; unshare -m sh -c 'mount -t tmpfs none local && drover up >/dev/null'
  $ trap 'drover down --dir login >/dev/null 2>&1' EXIT; drover join --dir login --node login "$(drover invite 2>/dev/null | awk '{ print $NF }')" >/dev/null
  $ id=$(as-user games sbatch --parsable -w n3 -o local/out --wrap 'echo far; until [ -e near ]; do sleep 0.1; done; echo near')
  $ as-user games drover --dir login logs -f $id >live 2>/dev/null & await far cat live; touch near; wait $!; cat live; ls local
  far
  near

If the node is away, its owner reads the file from here.

  $ id=$(as-user games sbatch --parsable -W -w n2 --wrap 'echo shared'); crash n2; await shared as-user games drover logs $id
  $ drover logs $id
  drover: error: *cannot read */slurm-*.out on n2: its agent is not connected* (glob)
  [1]
