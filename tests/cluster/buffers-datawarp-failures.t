  $ submit() { as-user games sbatch --parsable --bb="${1:-capacity=1G}" --wrap true "${@:2}"; }
  $ calls() { grep -e "--token $1 " dw.log | sed 's/ --token.*--hurry/!/; s/ --.*//' | xargs; }; export -f calls

Root and the users that are denied get no buffer.

  $ sbatch --bb=capacity=1G --wrap true 2>&1 | head -2
  sbatch: error: User root can not allocate burst buffers
  sbatch: error: Batch job submission failed: Burst Buffer permission denied
  $ as-user nobody sbatch --bb=capacity=1G --wrap true 2>&1 | head -1
  sbatch: error: User found in DenyUsers

A job whose stage-in fails is held in DataWarp's words, and its buffer is kept until it is released.

  $ touch fail-data_in; submit 'capacity=1500MB access=striped'
  1
  $ await 'burst_buffer/datawarp: dws_data_in: data_in went wrong' squeue -h -j 1 -o %r
  $ scontrol show job 1 | grep BurstBuffer
     BurstBuffer=#DW jobdw capacity=1500MB access_mode=striped
     BurstBufferState=staging-in
  $ scontrol show burst
  Name=datawarp DefaultPool=fast Granularity=1GiB TotalSpace=10GiB FreeSpace=8GiB UsedSpace=2GiB
    Flags=EnablePersistent
    StageInTimeout=86400 StageOutTimeout=86400 ValidateTimeout=5 OtherTimeout=300
    DenyUsers=nobody
    GetSysState=*/dw_wlm_cli (glob)
    GetSysStatus=/bin/echo
    Allocated Buffers:
      JobID=1 CreateTime=* Pool=fast Size=2GiB State=allocated UserID=games(5) (glob)
    Per User Buffer Use:
      UserID=games(5) Used=2GiB
  $ rm fail-data_in; scontrol release 1
  $ await 'setup data_in teardown! setup data_in paths pre_run post_run data_out teardown' bash -c 'calls 1'

One that cannot be mounted is not launched.

  $ touch fail-pre_run; submit
  2
  $ await 'PENDING Burst buffer pre_run error' squeue -h -j 2 -o '%T %r'
  $ await 'setup data_in paths pre_run teardown!' bash -c 'calls 2'
  $ scancel 2; rm fail-pre_run; ls slurm-2.out 2>/dev/null
  [2]

One whose stage-out fails stays in the queue, across a restart, until its data is given up.

  $ touch fail-data_out; submit '' --mail-type=STAGE_OUT
  3
  $ await 'SO (burst_buffer/datawarp: dws_data_out: data_out went wrong)' squeue -h -o '%t %R'
  $ await 1 grep -c 'Job_id=3 .*Failed to stage out' mail.log
  $ crash controller; drover up >/dev/null
  $ squeue -h -t SO -o %i; sacct -a -nPX -j 3 -o state; drover doctor | grep -c 'Job 3 keeps'
  3
  COMPLETED
  1
  $ as-user games scancel --hurry 3; rm fail-data_out
  $ await 'setup data_in paths pre_run post_run data_out teardown!' bash -c 'calls 3'

A cancel kills a transfer that hangs, and a transfer that the controller's death cut short is made again.

  $ touch hold-data_in; submit; submit '' --mail-type=STAGE_OUT
  4
  5
  $ await 'setup data_in setup data_in' bash -c 'echo $(calls 4) $(calls 5)'
  $ scancel 4; await 'setup data_in teardown!' bash -c 'calls 4'
  $ crash controller; drover up >/dev/null; await 'setup data_in data_in' bash -c 'calls 5'
  $ rm hold-data_in; await 1 grep -c 'Job_id=5 Name=wrap Staged Out, StageOut time' mail.log

Persistent buffers are made and removed by jobs that need no node.

  $ submit '#BB create_persistent name=alpha capacity=1500MB access=striped type=scratch' -N0 --wait
  6
  $ scontrol show burst | grep Name=alpha
      Name=alpha CreateTime=* Pool=fast Size=2GiB State=allocated UserID=games(5) (glob)
  $ submit '#BB destroy_persistent name=alpha hurry' -N0 --wait
  7
  $ grep alpha dw.log
  create_persistent -c CLI -t alpha -u 5 -C fast:2147483648 -a striped -T scratch
  teardown --token alpha --job * --hurry (glob)
  $ submit '' -N0 2>&1 | head -1
  sbatch: error: Batch job submission failed: Node count specification invalid

The status tool gets its arguments as they are.

  $ scontrol show dwstat sessions a b
  sessions a b
