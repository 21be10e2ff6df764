drover top runs in a real terminal, 80 by 24.

  $ export LANG=C.UTF-8 LC_ALL=C.UTF-8; unset NO_COLOR TMUX
  $ term() { tmux -u -f /dev/null -S "$PWD/tmux" "$@"; }; trap 'term kill-server' EXIT
  $ count() { term capture-pane -p | grep -cE -- "$1"; }; export -f term count
  $ shows() { await "${2:-1}" bash -c 'count "$0"' "$1" || term capture-pane -p; }
  $ sbatch -Q -J first -w n1 --exclusive --wrap 'echo step one; sleep 300'; await R squeue -ho %t
  $ sbatch -Q -J $'evil\e[2J\e]0;x\a' --hold --wrap true; scontrol update nodename=n4 state=drain reason=dust
  $ term new-session -d -x 80 -y 24 'stty -g >before; drover top; echo left $?; stty -g | cmp - before && echo sane; sleep 300'
  $ shows '^lab +1 pending +1 running'; shows '^█ · · !'; shows '^CPU .* 8/32 .*GPU .* 0/4'; shows '^! .*n4.*dust'
  $ shows '^1 +first .* RUNNING .* n1'

A name is shown as text.

  $ shows '^2 +evil\\u\{1b\}\[2J.* PENDING .*Held by'

The job under the cursor is explained with one key, and another shows its output.

  $ term send-keys w; shows '^Job 1 has been running on n1'
  $ term send-keys Down; shows '^Job 2 is held'
  $ term send-keys Up l; shows '^step one'; term send-keys l; shows '^step one' 0

It is live, and can be searched.

  $ sbatch -Q -J later --hold --wrap true; shows '^3 +later'
  $ term send-keys / LATE Enter; shows '^Queue matching "LATE": 1'; shows '^1 +first' 0
  $ term send-keys Escape; shows '^1 +first'
  $ scancel 3; term send-keys f; shows '^3 +later .* CANCELLED'; term send-keys f

It follows the terminal's size, and outlasts the controller.

  $ term resize-window -x 150 -y 40; shows '^JOB .* PARTITION .* LIMIT'
  $ crash controller; shows '^Not up to date'; drover up >/dev/null; shows '^Not up to date' 0

It leaves the terminal as it was.

  $ term send-keys q; shows '^left 0'; shows '^sane'; shows first 0

Without a terminal it prints one look, with no escape in it.

  $ drover top first | tail -2 | awk '{ print $1, $2 }'; drover top | grep -c $'\e'
  JOB NAME
  1 first
  0
  [1]

On a terminal there is colour, unless NO_COLOR is set, and long work shows its progress and then wipes it.

  $ coloured() { term new-window "$1; echo over; sleep 300"; shows ^over; term capture-pane -pe | grep -c $'\e\\[31m'; }
  $ coloured 'drover doctor'; coloured 'NO_COLOR=1 drover doctor'
  1
  0
  [1]
  $ echo data >small; kill -STOP "$(cat "$DROVER_DIR/run/n1.pid")"
  $ term new-window 'sbcast -t 100 -j 1 small copy; echo over; sleep 300'; shows '^copying small +\[.*\] +[0-9]+%'
  $ kill -CONT "$(cat "$DROVER_DIR/run/n1.pid")"; shows ^over; shows copying 0; cat copy
  data
