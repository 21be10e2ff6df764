A job_submit.lua that is missing, broken or stuck, with two of the plugins that need no script behind it.

  $ submit() { sbatch -Q -H -t 5 -J "$1" --wrap true 2>&1 | sed "s|$ETC/||g; /slow to answer/d"; }
  $ doctor() { drover doctor | sed -n "s|$ETC/||g; /lua/p" | grep -o 'job_submit.*'; }

Without the script, jobs are accepted.

  $ submit plain; doctor
  job_submit.lua does not exist; jobs are accepted without it.
  $ squeue -h -o %P | tr , '\n' | sort | xargs
  debug gpu long whole
  $ sbatch --wrap true
  sbatch: error: Batch job submission failed: Time limit specification required, but not provided
  sbatch: this site needs --time on every job
  [1]
  $ scontrol update job=1 timelimit=unlimited 2>&1 | grep -o 'Requested time limit is invalid'
  Requested time limit is invalid

One that has never loaded refuses them.

  $ echo 'function (' >"$ETC/job_submit.lua"; submit plain
  sbatch: error: Batch job submission failed: Unspecified error
  sbatch: job_submit.lua cannot be loaded: * Nothing was done; tell an administrator (glob)

Once one has loaded, it outlasts a bad edit.

  $ cp "$ETC/sample.lua" "$ETC/job_submit.lua"; submit good; doctor
  [1]
  $ echo 'function (' >"$ETC/job_submit.lua"; submit kept; squeue -h -n kept -o %k; doctor
  seen
  job_submit.lua cannot be loaded: *; the last version that loaded is in use. (glob)

A Lua error lets the job through, as in Slurm, and is reported.

  $ submit raises; squeue -h -n raises -o %T
  sbatch: warning: job_submit.lua did not finish: job_submit.lua:4: attempt to concatenate a nil value (field 'comment')
  PENDING

A call that does not return is killed with what it started. Meanwhile the controller answers, and takes other jobs.

  $ submit blocks >said & until [ -s sleeper ]; do sleep 0.1; done
  $ sinfo -h -p debug -o %a; submit meanwhile; squeue -h -n meanwhile -o %k; wait; cat said
  up
  seen
  sbatch: error: Batch job submission failed: Unspecified error
  sbatch: job_submit.lua was stopped, since slurm_job_submit had not returned after 5 s. Nothing was done; tell an administrator
  $ while ps -o state= -p "$(cat sleeper)" | grep -qv Z; do sleep 0.1; done
  $ submit loops | grep -c 'was stopped'; submit exits | grep -c 'ended during slurm_job_submit'
  1
  1
  $ submit after; squeue -h -n blocks,loops,exits,after -o '%j %k'
  after seen
  $ doctor | grep -o 'had not returned.*'
  had not returned after 5 s (times: 2).
