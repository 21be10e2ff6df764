A job is submitted, read, changed and cancelled through the REST interface.

  $ test "$(id -u)" = 0 || exit 80
  $ . "$TESTDIR/setup.sh"
  $ submit '"name": "first", "environment": ["GREETING=a,b", "PATH='"$PATH"'"], "argv": ["script", "x y"], "tasks": 2,
  >   "time_limit": {"set": true, "number": 5}, "memory_per_node": 200, "tres_per_job": "gres/gpu:1",
  >   "standard_output": "out"' 'echo $GREETING $1 $SLURM_NTASKS $(umask); srun true'
  200 1
  $ await COMPLETED sacct -nXP -j 1 -o state; cat out
  a,b x y 2 0022
  $ for VERSION in v0.0.42 v0.0.43 v0.0.44 v0.0.45; do export VERSION
  >   ask slurm/job/1 '[(j["name"], j["time_limit"]["number"], j["memory_per_node"]["number"], j["tres_per_job"]) for j in jobs]'
  > done | uniq
  200 [('first', 5, 200, 'gres/gpu:1')]
  $ ask slurmdb/job/1 '[(j["state"]["current"], len(j["steps"])) for j in jobs]'
  200 [(['COMPLETED'], 2)]
  $ submit '"hold": true, "array": "1-3", "partition": "long", "minimum_nodes": 2, "shared": ["none"]'
  200 2
  $ ask slurm/job/2 '"job_resources" in jobs[0]'
  200 False
  $ ask POST slurm/job/2 '{"comment": "a=b c", "time_limit": 9}' 'len(results)'; squeue -h -j 2 -o '%i %P %D %l %k'
  200 1
  2_[1-3] long 2 9:00 a=b c
  $ metrics | grep '^drover_jobs{.*long'
  drover_jobs{partition="long",state="pending"} 3
  drover_jobs{partition="long",state="running"} 0
  $ ask DELETE slurm/job/2_2; squeue -h -j 2 -o %i; metrics | grep '^drover_jobs{.*long.*pending'
  200
  2_[1,3]
  drover_jobs{partition="long",state="pending"} 2
  $ ask POST slurm/job/2 '{"hold": false}'; await '' squeue -h; metrics | grep '^drover_jobs{' | grep -vc ' 0$'
  200
  0
  [1]
  $ ask 'slurmdb/jobs?job_name=first&start_time=1000' '[j["job_id"] for j in jobs]'
  200 [1]
  $ ask 'slurm/jobs/state?job_id=1' jobs
  200 [{'job_id': '1', 'state': ['COMPLETED']}]

Nothing that is asked for is dropped in silence.

  $ submit '"hold": true, "colour": "red", "network": "fast"' '#SBATCH -n 2'
  200 * (glob)
  warning: the field "colour" is not known, and has no effect
  warning: --network has no effect: * (glob)
  warning: #SBATCH lines have no effect here, as in Slurm; give them as fields of the job
  $ for field in '"immediate": true' '"user_id": "games"' '"tasks": []' '"required_nodes": ["./out"]' '"partition": "none"'; do
  >   submit "$field"
  > done
  422
  immediate: Requested operation not supported on this system: a job cannot be submitted with it; leave it out
  422
  user_id: Requested operation not supported on this system: a job runs as the token's user* (glob)
  400
  tasks: Bad Request: it has the wrong type; see /openapi/v3
  400
  required_nodes: Bad Request: it must name nodes, and no file
  422
  Invalid partition name specified: * (glob)
  $ ask POST slurm/job/submit '{"job": '; ask 'slurm/jobs?colour=red'; ask slurm/job/999; ask slurmdb/instances; ask POST slurmdb/tres '{}'
  400
  body: Bad Request: it must be a JSON object: * (glob)
  422
  colour: Requested operation not supported on this system: this route has no such parameter; it takes update_time, flags, job_id
  404
  Invalid job id specified: * (glob)
  404
  Not Found: Drover does not serve this; /openapi/v3 lists what it does
  405
  Method Not Allowed: Drover does not serve this; /openapi/v3 lists what it does
  $ head -c 9000000 /dev/zero | curl -s --noproxy '*' -o /dev/null -w '%{http_code}\n' -H "X-SLURM-USER-TOKEN: $SLURM_JWT" \
  >   --data-binary @- "$REST/slurm/v0.0.45/job/submit"
  413
