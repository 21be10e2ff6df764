An ordinary user gets a cluster of their own, with no help from root.

  $ unset DROVER_DIR SLURM_CONF XDG_STATE_HOME
  $ trap 'as-user games drover down >/dev/null 2>&1' EXIT
  $ printf '#!/bin/sh\nid -un; exit 3\n' >who.sh
  $ as-user games drover run who.sh 2>said
  games
  [3]
  $ stat -c %U .local/state/drover/state
  games

Nobody else can run a job as that user, or stop their cluster.

  $ theirs=$PWD/.local/state/drover
  $ as-user news drover run --dir "$theirs" --wrap 'touch intruder' >/dev/null 2>&1
  [1]
  $ test ! -e intruder
  $ as-user news drover down --dir "$theirs"
  drover: error: * belongs to games, who alone can start or stop its daemons; * (glob)
  [1]
  $ as-user games drover down
  Stopped the controller and the agent of *. (glob)
