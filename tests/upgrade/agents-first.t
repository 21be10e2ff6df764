The agents may go first, and releases may stay mixed: steps span both under either controller.

  $ test -x "$PREVIOUS_DROVER" || exit 80
  $ new=$(readlink -f "$DROVER_DIR/bin/drover"); release=$(drover --version | cut -d' ' -f2)
  $ drover down >/dev/null; (cd "$DROVER_DIR"; rm -r state spool authority nodes); "$PREVIOUS_DROVER" up >/dev/null 2>&1
  $ previous=$(sinfo -h -p debug -o %v); named() { sed "s/$previous/PREVIOUS/g; s/$release/NEW/g"; }
  $ srun -N4 sh -c 'echo before; until [ -e go ]; do sleep 0.1; done; echo after' >lines 2>err & session=$!
  $ await 4 grep -c before lines

  $ crash n1; crash n2; "$new" up >/dev/null 2>&1
  $ sinfo 2>&1 >/dev/null | named
  sinfo: warning: releases differ: Drover PREVIOUS on the controller, NEW on n[1-2]; `drover upgrade` ends that
  $ for binary in "$PREVIOUS_DROVER" "$new"; do "$binary" sbatch -Q -W -N4 -w n1 -o /dev/null --wrap 'srun true'; done

  $ crash controller; "$new" up >/dev/null 2>&1
  $ sinfo 2>&1 >/dev/null | named
  sinfo: warning: releases differ: Drover NEW on the controller, PREVIOUS on n[3-4]; `drover upgrade` ends that
  $ sinfo -h -p debug -o '%N %v' | named | sort
  n[1-2] NEW
  n[3-4] PREVIOUS
  $ scontrol show node n3 | grep -o 'Release=.*' | named
  Release=PREVIOUS
  $ drover doctor | grep '^Node' | named
  Node n[3-4] runs Drover PREVIOUS, and the controller NEW; `drover upgrade` ends that.
  $ for binary in "$PREVIOUS_DROVER" "$new"; do
  >   "$binary" sbatch -Q -W -N2 -w 'n[3-4]' -o /dev/null --wrap "$binary srun true" && "$binary" srun -N4 true
  > done

  $ drover upgrade --json 2>/dev/null | python3 -c 'import json, sys; d = json.load(sys.stdin); print(d["restarted"], d["left"], d["error"])' | named
  [{'name': 'n3', 'from': 'PREVIOUS'}, {'name': 'n4', 'from': 'PREVIOUS'}] [] None
  $ sinfo 2>&1 >/dev/null; touch go; wait $session; uniq -c lines
        4 before
        4 after
  $ await 'COMPLETED|0:0' sh -c 'sacct -nP -o state,exitcode | sort -u'
