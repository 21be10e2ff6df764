Two of drover up at once start one cluster, whatever the umask, the depth and the spelling of its directory.

  $ lab=$DROVER_DIR; dir="$PWD/it's $(printf '%0100d' 0)"; unset DROVER_DIR SLURM_CONF
  $ trap 'drover down --dir "$dir" >/dev/null' EXIT
  $ (umask 077; drover up --dir "$dir" >one 2>&1 & drover up --dir "$dir" >two 2>&1; wait)
  $ cat one two | grep -oE '^(Started the controller and the agent|Everything)' | sort
  Everything
  Started the controller and the agent
  $ (cd "$dir" && stat -c '%a %n' . bin run etc/slurm.conf state authority)
  755 .
  755 bin
  755 run
  644 etc/slurm.conf
  700 state
  700 authority

Commands find their cluster with its exports, and with no environment at all.

  $ env -i "$dir/bin/sinfo" -h -o '%P %t'
  main* idle
  $ env -i "$lab/bin/sinfo" -h -p debug -o '%P %D'
  debug* 4
  $ eval "$(drover env --dir "$dir")"
  $ test "$DROVER_DIR $SLURM_CONF $(command -v sbatch)" = "$dir $dir/etc/slurm.conf $dir/bin/sbatch"
  $ drover doctor | tail -1
  No problems found.

Run again, it starts only what is not running. The daemons keep none of its descriptors.

  $ controller=$(cat "$dir/run/controller.pid"); crash "$(sinfo -h -o %N)"
  $ drover up 7>&1 | sed -n 1p
  Started the agent of * (glob)
  $ test "$controller" = "$(cat "$dir/run/controller.pid")"

It says so if they run another binary.

  $ cp "$(readlink -f "$dir/bin/drover")" rebuilt; ./rebuilt up >/dev/null
  drover: warning: another binary runs the controller and the agent of *; `./rebuilt upgrade` changes to this one (glob)

A job outlives drover down, and its end is recorded afterwards.

  $ sbatch -Q --wrap 'touch began; until [ -e go ]; do sleep 0.1; done; exit 4'; await began ls began
  $ drover down
  Stopped the controller and the agent of *. (glob)
  1 job is still running. `drover up` takes up the work again, with nothing lost.
  $ drover down
  Nothing is running in *. (glob)
  $ drover doctor
  The controller is away: * (glob)
  [1]
  $ squeue 2>&1 | grep -o -e 'trying for' -e '.drover down. has stopped.*'
  `drover down` has stopped this machine's daemons. `drover up --dir *` starts what is not running (glob)
  $ touch go; drover up >/dev/null; await 'FAILED|4:0' sacct -nPX -j 1 -o state,exitcode

A job finds the cluster's commands without the caller's environment.

  $ scontrol show config | grep NEXT_JOB_ID
  NEXT_JOB_ID             = 2
  $ sbatch -QW --export=NONE -o found --wrap 'command -v srun'; test "$(cat found)" = "$dir/bin/srun"

A running cluster keeps its file, and a mistaken file is never remembered.

  $ cp "$SLURM_CONF" other.conf; drover up --config other.conf
  drover: error: the controller is running from *; to change to another file, first run `drover down` (glob)
  [1]
  $ drover down >/dev/null; echo 'NodeName=x RealMemory=lots' >bad.conf
  $ drover up --config bad.conf 2>&1 | grep -c 'bad.conf:1'
  1
  $ test "$(readlink "$dir/config")" = "$SLURM_CONF"

A controller that has been killed, but whose last thread still holds the lock, is not taken to be running.

  $ python3 - "$dir/run/controller.pid" <<'END' &
  > import ctypes, fcntl, sys, threading, time
  > file = open(sys.argv[1], "w"); fcntl.lockf(file, fcntl.LOCK_EX)
  > threading.Thread(target=lambda: (time.sleep(2), file.close())).start()
  > ctypes.CDLL(None).pthread_exit(None)
  > END
  $ await Z sh -c "ps -o state= -p $!"
  $ drover up >/dev/null; sinfo -h -o %P; drover down >/dev/null; kill -9 $! 2>/dev/null; wait 2>/dev/null
  main*

A daemon that cannot start fails the command, in its own words.

  $ drover up --config "$ETC/slurm.conf" 2>said
  [1]
  $ grep -oiE 'the controller did not start|address already in use' said
  the controller did not start
  Address already in use

A directory that anyone can write to is no place for a cluster.

  $ drover up --dir "$PWD"
  drover: error: anyone can write to *, and so could take the cluster over; * (glob)
  [1]
