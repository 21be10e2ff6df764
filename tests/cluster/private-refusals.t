Neither a refusal nor an explanation gives away what PrivateData hides.

  $ test "$(id -u)" = 0 || exit 80
  $ as-user games sbatch -Q --hold --wrap true
  $ as-user nobody sh -c 'scontrol hold 1; scancel 1' >said 2>&1; grep -c 'belongs to another user' said; grep games said
  2
  [1]
  $ scontrol create reservationname=hidden start=now duration=20 nodes=n4 licenses=solver:2 users=games >/dev/null
  $ as-user nobody sbatch --reservation=hidden --wrap true 2>&1 | grep -o 'hidden is for.*'
  hidden is for others
  $ as-user nobody sbatch -Q -w n4 --wrap true; as-user nobody drover why 2
  Job 2 waits for nodes that are reserved during its time limit; a shorter --time may let it start.

A job that waits for reserved licences is told so, and gets no estimate of its start.

  $ as-user nobody sbatch -Q -L solver --wrap true; as-user nobody drover why 3 | tail -1
  A reservation keeps 2 of solver for its own jobs while it lasts.
  $ squeue -h --start -j 3 -o %S
  N/A
