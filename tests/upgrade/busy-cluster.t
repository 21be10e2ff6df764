A busy cluster of the previous release is upgraded, and every job and step ends well.

  $ test -x "$PREVIOUS_DROVER" || exit 80
  $ new=$(readlink -f "$DROVER_DIR/bin/drover"); release=$(drover --version | cut -d' ' -f2)
  $ drover down >/dev/null; (cd "$DROVER_DIR"; rm -r state spool authority nodes); "$PREVIOUS_DROVER" up >/dev/null 2>&1
  $ previous=$(sinfo -h -p debug -o %v); test "$previous" != "$release"

There are running scripts with steps under way and to come, an open srun, an allocation, a queue, and a stream of submissions.

  $ wait_for_go='until [ -e go ]; do sleep 0.1; done'
  $ sbatch -Q -N4 -o script.out --wrap "srun sh -c 'touch on.\$SLURM_NODEID; $wait_for_go; echo first'; srun echo second"
  $ sbatch -Q -d afterok:1 -o /dev/null --wrap 'srun true'
  $ mkfifo typed; srun -N2 -l cat <typed >echoed 2>srun.err & session=$!
  $ exec 5>typed; echo before >&5
  $ salloc -Q -N2 sh -c "touch allocated; $wait_for_go; srun echo inside" >salloc.out 2>salloc.err 5>&- & allocation=$!
  $ await 5 sh -c 'ls on.* allocated | wc -l'; await 2 grep -c before echoed
  $ (until [ -e go ]; do sbatch --parsable -o /dev/null --wrap 'srun sh -c "echo \$SLURM_JOB_ID >>marks"' || echo refused; sleep 0.3; done) >ids 2>/dev/null 5>&- & stream=$!

The new commands work with the old daemons, and name what those cannot do.

  $ "$new" sbatch -Q --wait -o /dev/null --wrap true && "$new" srun -N2 true && "$new" salloc -Q true
  $ for command in squeue sinfo sacct 'scontrol show job' 'scontrol show node' sshare sprio; do "$new" $command >/dev/null; done

The checks change nothing.

  $ "$new" upgrade --check | sed "s/$previous/PREVIOUS/"
  Upgrading * to Drover *. (glob)
  ok      releases: PREVIOUS on the controller and the agents of n[1-4]
  ok      configuration: this release reads it
  ok      store: *; * unfinished job(s) (glob)
  ok      editions: this release has 26.05
  Left the controller and the agents of n[1-4]: --check changes nothing.
  $ ls -A "$DROVER_DIR/backups"; sinfo -h -p debug -o %v | grep -cFx "$previous"
  1

  $ "$new" upgrade --at-once 3 5>&- | sed 1,5d
  Backed up to */backups/*-before-upgrade (glob)
  [1/5] Restarting the controller.
  [4/5] Restarting the agents of n[1-3].
  [5/5] Restarting the agent of n4.
  5 daemon(s) now run Drover *. (glob)
  $ sinfo -h -p debug -o %v | grep -cFx "$release"
  1

  $ echo after >&5; exec 5>&-; touch go; wait $stream; wait $session && wait $allocation
  $ sort echoed
  0: after
  0: before
  1: after
  1: before
  $ AWAIT_S=60 await '' squeue -h; cat salloc.out script.out | uniq -c
        2 inside
        4 first
        4 second
  $ sacct -nP -o state,exitcode | sort -u
  COMPLETED|0:0
  $ test -s ids && sort -n marks | cmp - ids
  $ drover upgrade | tail -n1
  No daemon needs a restart.
