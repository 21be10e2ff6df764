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
  Job 2 needs nodes that a reservation has before the job would end.

A job that waits for reserved licences is told so, and should start when the reservation ends.

  $ as-user nobody sbatch -Q -L solver --wrap true; as-user nobody drover why 3 | tail -2
  A reservation keeps 2 of solver for its own jobs while it lasts.
  It should start within *, or sooner if those end before their limits. (glob)
  $ scontrol show reservations | grep -c "EndTime=$(squeue -h --start -j 3 -o %S)"
  1

The doctor counts only the stuck jobs that its caller may see.

  $ as-user games sbatch -Q --dependency=afterok:1 --wrap true; scancel 1
  $ for user in games nobody; do as-user $user drover doctor | grep -c 'cannot start until'; done
  1
  0
  [1]
