A command that asks an old controller for something that it lacks is refused, with the option and both releases.

  $ test -x "$OLD_DROVER" || exit 80
  $ new=$(readlink -f "$DROVER_DIR/bin/drover"); release=$(drover --version | cut -d' ' -f2)
  $ drover down >/dev/null; (cd "$DROVER_DIR"; rm -r state spool authority nodes); "$OLD_DROVER" up >/dev/null 2>&1
  $ old=$(sinfo -h -p debug -o %v); named() { grep -o 'the controller cannot.*done' | sed "s/$old/OLD/; s/$release/NEW/"; }
  $ "$new" sbatch --switches=1 --wrap true 2>&1 | named
  the controller cannot honour --switches: the command is Drover NEW and the controller is Drover OLD. Nothing was done
  $ "$new" sshare 2>&1 | named
  the controller cannot honour sshare: the command is Drover NEW and the controller is Drover OLD. Nothing was done

What it knows works, and it too can be upgraded under a running job.

  $ "$new" sbatch -o out --wrap 'echo began; until [ -e go ]; do sleep 0.1; done'
  Submitted batch job 1
  $ await began cat out; "$new" upgrade | tail -n1
  5 daemon(s) now run Drover *. (glob)
  $ touch go; await COMPLETED sacct -nPX -j 1 -o state
