Events, from a cursor and as they happen.

  $ test "$(id -u)" = 0 || exit 80
  $ events() { drover events "$@" | tr -s ' ' | cut -d' ' -f3-; }
  $ sbatch -Q -H --wrap 'until [ -e go ]; do sleep 0.1; done; exit 3'; first=$(drover events | awk '{print $2}')
  $ drover events --follow --after "$first" --json >followed 2>complaints & follower=$!
  $ scontrol release 1; scontrol suspend 1; scontrol resume 1; scontrol requeuehold 1; await PD squeue -h -o %t
  $ scontrol release 1; drover wait --timeout 1 1
  drover: timed out after 1 s; `drover why JOB` says how a job stands
  [124]
  $ touch go; drover wait 1
  1  FAILED  3:0
  [3]
  $ scontrol update node=n2 state=drain reason=fan; scontrol update node=n2 state=resume; events --after "$first"
  job_released 1 root PENDING
  job_started 1 root RUNNING
  job_suspended 1 root SUSPENDED
  job_resumed 1 root RUNNING
  attempt_ended 1 root REQUEUED
  job_requeued 1 root PENDING (job requeued in held state)
  job_released 1 root PENDING
  job_started 1 root RUNNING
  job_ended 1 root FAILED 3:0 (NonZeroExitCode)
  node_drain n2 (fan)
  node_undrain n2
  $ await 11 grep -c . followed; drover events --after "$first" --json | diff - followed
  $ grep job_ended followed | python3 -c 'import json; e = json.loads(input()); print(e["job"], e["exit_code"], e["restarts"])'
  1 3 1

An array's tasks are told of and awaited one by one. PrivateData hides the others' jobs.

  $ as-user games sbatch -Q -a 1-3%1 -o /dev/null --wrap 'until [ -e go$SLURM_ARRAY_TASK_ID ]; do sleep 0.1; done; test $SLURM_ARRAY_TASK_ID != 2'
  $ drover wait 2_2 >waited & touch go1 go2; wait $!; echo $?; cat waited
  1
  2_2  FAILED  1:0
  $ touch go3; drover wait 2 2_1 1
  2  2 COMPLETED, 1 FAILED  1:0
  2_1  COMPLETED  0:0
  1  FAILED  3:0
  [3]
  $ events 2_3; events --user games | grep -c ended
  job_submitted 2_[1-3%1] games PENDING
  job_started 2_3 games RUNNING
  job_ended 2_3 games COMPLETED 0:0
  3
  $ as-user games drover events | grep -c ' root '; as-user games drover wait 1
  0
  drover: error: Invalid job id specified* (glob)
  [1]
  $ drover events --after 12
  drover: error: *"12" is not `oldest`, `now` or an event's cursor (glob)
  [1]

A follower outlasts the controller, and is told that it may have missed something. The new controller logs in JSON,
to a file that can be moved away.

  $ export DROVER_LOG_FORMAT=json; scontrol shutdown slurmctld; drover up 2>&1 | grep -o '^Started the controller'
  Started the controller
  $ sbatch -Q -H -J late --wrap true; await 1 grep -c late followed; kill $follower; grep -c '"event":"gap"' followed
  1
  $ drover events --after "$first" >/dev/null
  drover: warning: the controller has restarted since that cursor, and keeps no earlier events; `sacct` and `drover history` have what became of jobs
  [1]
  $ log=$DROVER_DIR/log/controller.log; mv "$log" "$log.1"; scontrol reconfigure
  $ grep 'read again' "$log" | python3 -c 'import json; e = json.loads(input()); print(e["level"], e["daemon"], e["message"])'
  info controller uid 0 had the configuration read again
