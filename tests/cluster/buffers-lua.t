A job waits for as long as the site's script says that its transfer is busy.

  $ printf '#!/bin/sh\n#STAGE pool=ssd capacity=1500 from=/data/%%u/%%j\necho $STAGED\n' >job.sh
  $ touch busy-test_data_in; as-user games sbatch --parsable -J one job.sh
  1
  $ await yes sh -c 'test $(grep -c ^test_data_in bb.log) -gt 1 && echo yes'
  $ squeue -h -O state,reason,burstbufferstate | xargs
  PENDING BurstBufferStageIn staging-in
  $ scontrol show burst | head -2
  Name=lua DefaultPool=(null) Granularity=1 TotalSpace=0 FreeSpace=0 UsedSpace=0
    PoolName[0]=ssd Granularity=1KiB TotalSpace=100KiB FreeSpace=98KiB UsedSpace=2KiB

Each function gets Slurm's arguments, and the job gets the variables that the script wrote.

  $ rm busy-test_data_in; await 1 grep -c ^job_teardown bb.log; uniq bb.log; cat slurm-1.out
  job_process script 5 60 job:one
  setup 1 5 60 ssd 2048 script job:one
  data_in 1 script 5 60 job:one
  test_data_in 1 script 5 60 job:one
  real_size 1 5 60 job:one
  paths 1 script path 5 60 job:one
  pre_run 1 script 5 60 job:one
  post_run 1 script 5 60 job:one
  data_out 1 script 5 60 job:one
  test_data_out 1 script 5 60 job:one
  job_teardown 1 script false 5 60
  /data/games/1

The directive alone is enough, also for srun. A job without it is never shown to the script.

  $ as-user games srun -Q --bb='#STAGE from=here' sh -c 'echo $STAGED'
  here
  $ as-user games sbatch -Q --wait -J plain --wrap true; grep -c plain bb.log
  0
  [1]

The script may refuse a job, and a pool that it did not name is refused for it.

  $ touch fail-job_process; as-user games sbatch job.sh 2>&1 | head -2; rm fail-job_process
  sbatch: error: burst_buffer/lua: job_process went wrong
  sbatch: error: Batch job submission failed: Burst Buffer request invalid
  $ as-user games sbatch --bb='#STAGE pool=tape' --wrap true 2>&1 | grep -o 'line 1.*'
  line 1 of --bb or --bbf, `#STAGE pool=tape`: there is no pool "tape"; the pools are ssd

srun is told why its data could not be staged in.

  $ touch fail-data_in; as-user games srun --bb='#STAGE' true 2>&1 | grep -o 'slurm_bb_data_in: data_in went wrong' | uniq
  slurm_bb_data_in: data_in went wrong
  $ rm fail-data_in

A function that hangs is killed by `scancel --hurry`, and by its deadline.

  $ touch hang-data_out; job=$(as-user games sbatch --parsable job.sh)
  $ await 1 grep -c "^data_out $job " bb.log; scancel --hurry $job
  $ await 1 grep -c "^job_teardown $job script true" bb.log
  $ echo StageOutTimeout=1 >>$ETC/burst_buffer.conf; scontrol reconfigure; job=$(as-user games sbatch --parsable job.sh)
  $ await 'STAGE_OUT burst_buffer/lua: slurm_bb_data_out: it timed out after StageOutTimeout, 1 s' squeue -h -j $job -o '%T %r'
  $ rm hang-data_out

  $ as-user games scontrol show bbstat a b
  status for 5: a,b
