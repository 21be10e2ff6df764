What a task finds on its node, and what srun tells it.

A TMPDIR that is missing is made, for scripts as for tasks, and after the task prolog that names it.

  $ TMPDIR=$PWD/a/b srun -n2 sh -c 'stat -c %a "$TMPDIR"'
  700
  700
  $ TMPDIR=$PWD/c/ sbatch -Q -W -o out --wrap 'stat -c %a "$TMPDIR"'; cat out
  700
  $ printf '#!/bin/sh\necho export TMPDIR=$PWD/d\n' >prolog; chmod +x prolog
  $ srun --task-prolog=./prolog ls -d d
  d

One that cannot be made gives way to /tmp.

  $ TMPDIR=/dev/null/e srun printenv TMPDIR 2>err; cat err
  /tmp
  error: Unable to create TMPDIR [/dev/null/e]: Not a directory
  error: Setting TMPDIR to /tmp

Tasks know the address of srun's machine.

  $ srun printenv SLURM_LAUNCH_NODE_IPADDR
  127.0.0.1

A file that srun cannot open is named, and so is one that never opens, which does not keep srun from ending.

  $ srun -i missing cat
  srun: error: Could not open stdin file: No such file or directory
  srun: the file is missing
  [1]
  $ mkfifo fifo; srun -J stuck -o fifo true 2>said & stuck=$!
  $ await 1 grep -sc 'srun: waiting for .*fifo to open' said; kill $stuck; wait $stuck 2>/dev/null || echo ended
  ended
  $ await '' squeue -h

So is a prolog that takes long.

  $ printf '#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done\n' >slow; chmod +x slow
  $ srun --prolog=./slow true 2>told & await 1 grep -sc 'srun: waiting for the prolog .*slow to end' told; touch go; wait $!

A plane's size has a variable of its own, and salloc's job is not named after its command.

  $ salloc -Q -n2 -m plane=2 srun -n1 printenv SLURM_DISTRIBUTION SLURM_DIST_PLANESIZE SLURM_JOB_NAME
  plane
  2
  interactive

A partition that does not exist is named, and a job that has ended takes no more steps.

  $ srun -p nowhere true 2>&1 | head -n1
  srun: error: invalid partition specified: nowhere
  $ srun --jobid=1 true
  srun: error: Slurm job 1 has expired
  srun: Check SLURM_JOB_ID environment variable. Expired or invalid job 1
  [1]
