Node n1 comes back with an older Drover. OLD_DROVER is the absolute path of that binary.

  $ test -x "$OLD_DROVER" || exit 80
  $ old=$("${OLD_DROVER:?}" --version | grep -o '[0-9]*\.[0-9]*\.[0-9]*' | head -1)
  $ new=$(drover --version | grep -o '[0-9]*\.[0-9]*\.[0-9]*' | head -1); test "$old" != "$new"
  $ crash n1; "$OLD_DROVER" agent --node n1 >old.log 2>&1 & agent=$!

It shows wherever an administrator would look, plain sinfo included.

  $ await "$old" sh -c "sinfo -h -N -p debug -n n1 -o %v 2>/dev/null | grep -Fo $old"
  $ sinfo 2>&1 >/dev/null | grep n1 | grep -Fc "$old"
  1
  $ drover doctor 2>&1 | grep n1 | grep -q "$old"

No job dies of it. Work that the old node cannot do goes elsewhere.

  $ sbatch --wait --parsable --array=1-40 -c 8 -o /dev/null --wrap true 2>err || cat err
  1
  $ sacct -nPX -j 1 -o state | sort | uniq -c
       40 COMPLETED

A job tied to that node either completes or waits, with a reason that names the version.

  $ tied=$(sbatch --parsable -w n1 --wrap 'srun true' 2>err) || cat err; sleep 3
  $ state=$(sacct -nPX -j "$tied" -o state)
  $ test "$state" = COMPLETED || { test "$state" = PENDING && drover why "$tied" | grep -q "$old"; }

An old sbatch either works or says that the versions differ, naming both. It gets a session of its own, since a debug build
of 0.1.0 panics if its session's leader is outside its PID namespace, as in some containers.

  $ ln -s "$OLD_DROVER" sbatch
  $ setsid --wait ./sbatch --wrap true >said 2>&1 || { grep -q "$old" said && grep -q "$new" said; } || cat said

Once the node is upgraded, it is back in use with no command from an administrator.

  $ kill $agent; wait; drover up >up.log 2>&1 || cat up.log
  $ await COMPLETED sacct -nPX -j "$tied" -o state
  $ sinfo 2>&1 >/dev/null
