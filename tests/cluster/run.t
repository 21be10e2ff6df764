drover run takes a script from nothing to its exit code. It needs no configuration.

  $ unset DROVER_DIR SLURM_CONF XDG_STATE_HOME; export HOME=$PWD/home; mkdir home
  $ trap 'drover down >/dev/null' EXIT
  $ drover run "$TESTDIR/../../examples/hello.sh" >out 2>said
  $ head -1 out
  Hello from job 1 on *. (glob)
  $ grep -c ' hello .* R ' out
  1
  $ cat said
  drover: started the controller and the agent of * in */home/.local/state/drover (glob)
  drover: submitted job 1
  drover: job 1 ended: COMPLETED, exit code 0
  drover: the cluster is still running. To use sbatch and the rest: eval "$(drover env)"
  drover: to stop it: drover down

It passes options and arguments on, keeps the two streams apart, and exits as the script does.

  $ printf '#!/bin/sh\necho "$# $1 $SLURM_JOB_NAME $(umask)"; echo oops >&2; exit 7\n' >fails.sh
  $ (umask 027; drover run -J named -e errors fails.sh --dir 'two words' 2>said)
  2 --dir named 0027
  [7]
  $ grep -e oops -e ended: said
  oops
  drover: job 2 ended: FAILED, exit code 7
  $ drover run --wrap 'kill -KILL $$' 2>/dev/null
  [137]
  $ drover run -o fails.sh/out --wrap true 2>said
  [1]
  $ grep -c 'could not .*/fails.sh' said
  1

It shows each task of an array, and nothing that an earlier job left in the file.

  $ drover run --array=1-3 --wrap 'echo task $SLURM_ARRAY_TASK_ID' 2>/dev/null | sort
  task 1
  task 2
  task 3
  $ echo stale >same; touch -d yesterday same; drover run -o same --wrap 'sleep 0.3; echo fresh' 2>/dev/null
  fresh

Output comes while the job runs, and an interrupt cancels the job.

  $ drover run -J long --wrap 'echo early; sleep 300' >live 2>said & run=$!
  $ await early cat live
  $ kill -INT $run; wait $run
  [1]
  $ "$HOME/.local/state/drover/bin/sacct" -nPX --name long -o state
  CANCELLED* (glob)

It says why a job waits.

  $ drover run --hold --wrap true 2>said & run=$!
  $ await yes sh -c 'grep -qi held said && echo yes'
  $ kill -INT $run; wait $run
  [1]

What sbatch refuses, it refuses.

  $ drover run missing.sh 2>&1 | grep -c 'Unable to open file missing.sh'
  1
  $ drover run --mem=999T --wrap true 2>/dev/null
  [1]
