What job_submit.lua can read and set.

  $ show() { sbatch -J show --comment="$1" "${@:2}" --wrap true 2>&1 | sed -n 's/^sbatch: error: \([a-z_]*=\)/\1/p' | xargs; }

A field that was not given is nil, or the NO_VAL of its width.

  $ show partition,min_mem_per_node,time_limit,cpus_per_task,shared,min_cpus,priority
  partition=nil min_mem_per_node=nil time_limit=4294967294 cpus_per_task=65534 shared=65534 min_cpus=1 priority=4294967294
  $ show partition,gres,tres_per_job,min_mem_per_cpu,pn_min_cpus,shared,nice,mail_type,array_inx,priority,user_name \
  >   -p gpu,long --gres=gpu:a100:1 --mem-per-cpu=1G -c2 --exclusive --nice=1 --mail-type=END,FAIL -a 1-4%2 -H
  partition=gpu,long gres=gres/gpu:a100:1 tres_per_job=nil min_mem_per_cpu=1024 pn_min_cpus=2 shared=0 nice=2147483649 mail_type=6 array_inx=1-4%2 priority=0 user_name=root

It sees partitions and reservations, and its error number chooses the phrase.

  $ scontrol -Q create reservation reservationname=window users=root nodes=n2 starttime=now+1day duration=10 >/dev/null
  $ sbatch -J site --wrap true
  sbatch: error: n[1-2] 10080 16 1 lab
  sbatch: error: n2 10 1440
  sbatch: error: Batch job submission failed: Requested time limit is invalid (missing or exceeds some limit)
  [1]

It sees the queue.

  $ sbatch -Q -H -J single --wrap true; sbatch -H -J single --wrap true 2>&1 | head -1
  sbatch: error: job 1 waits already

It may give a job what its user may not ask for, and that gives the user no such right.

  $ as-user games sbatch -Q -H -J favour --wrap true
  $ scontrol show job 2 | grep -oE '(Nice|AdminComment|OverSubscribe|TresPerNode|MinMemoryNode)=[^ ]*' | sort | xargs
  AdminComment=vetted MinMemoryNode=333M Nice=-5 OverSubscribe=NO TresPerNode=gres/gpu:1
  $ as-user games sbatch -J favour --priority=9 --wrap true 2>/dev/null
  [1]

It can change the script and its environment, and the step of an srun.

  $ GIVEN=hello sbatch -Q -W -J rewrite -o out --wrap 'echo "$SEEN ${GIVEN-gone}"'; cat out
  hello! gone
  added
  $ srun -J widen echo task
  task
  task

A hold or a release is a change of priority.

  $ id=$(as-user games sbatch --parsable -J hold --wrap true); squeue -h -j $id -o %r
  JobHeldUser
  $ as-user games scontrol release $id 2>&1 | grep -oE 'job . awaits approval|Access/permission denied'
  job 5 awaits approval
  Access/permission denied
  $ scontrol hold 1; scontrol release $id

Each job of an edit is judged by itself.

  $ scontrol update job=1,2 timelimit=5; scontrol update job=1 timelimit+=2; squeue -h -j 1,2 -S i -o '%l %k'
  7:00 1-7
  5:00 2-5
  $ scontrol update job=99 timelimit=5 2>&1 | grep -o 'Invalid job id specified'
  Invalid job id specified

A field that Drover cannot honour is reported to the user and to the administrator.

  $ sbatch -Q -H -J odd --wrap true
  sbatch: warning: job_submit.lua set job_desc.network, which has no effect: Drover does not honour that field
  $ drover doctor | grep -c job_desc.network
  1

Globals last from call to call, and %d takes a fraction, as in Lua 5.1.

  $ sbatch -Q -H -J count --wrap true
  sbatch: call 1\d of 3 (re)
