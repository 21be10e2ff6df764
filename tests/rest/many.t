Requests that change many jobs, nodes or reservations.

  $ test "$(id -u)" = 0 || exit 80
  $ . "$TESTDIR/setup.sh"
  $ for name in a a b c; do sbatch -Q -H -J $name --wrap true; done; as-user games sbatch -Q -H -J a --wrap true
  $ ask 'slurm/jobs?job_id=2,4' '[j["name"] for j in jobs]'
  200 ['a', 'c']

A request that could match more jobs than were meant is refused. Nobody cancels what scancel would not let them.

  $ for body in '{}' '{"jobs": [""], "job_name": "a"}' '{"jobs": [], "job_name": "a"}' '{"job_name": "a", "user": "games"}' '{"jobs": ["0"]}'; do ask DELETE slurm/jobs "$body" | sed -n 1p; done
  400
  400
  400
  400
  400
  $ AS=games ask DELETE slurm/jobs '{"jobs": ["1", "5"]}' '[(s["step_id"], s["error"]["string"]) for s in status]'
  200 [('1', 'Access/permission denied')]
  $ ask DELETE slurm/jobs '{"job_name": "a", "user_name": "root", "job_state": ["PENDING"]}' status; squeue -h -S i -o %j
  200 []
  b
  c

  $ ask POST slurm/new/node '{"node_conf": "NodeName=c[1-2] CPUs=2 State=FUTURE"}'; ask DELETE slurm/node/c2
  200
  200
  $ ask 'slurm/nodes?flags=FUTURE' '[n["name"] for n in nodes if n["cpus"] == 2]'
  200 ['c1']
  $ drain='{"name": ["n1", "n3"], "state": ["DRAIN"], "reason": "fan"}'
  $ { AS=games ask POST slurm/nodes "$drain"; AS=games ask DELETE slurm/node/c1; } | grep '^[0-9]'; ask POST slurm/nodes "$drain"; sinfo -hR -o '%E %N'
  403
  403
  200
  fan n[1,3]
  $ one() { echo '{"name": "'$1'", "start_time": 4000000000, "duration": 5, "node_list": ["'$2'"], "users": ["games"]}'; }
  $ ask POST slurm/reservations "{\"reservations\": [$(one r n2), $(one s n4), $(one t n9)]}"; sinfo -hT | cut -d' ' -f1
  422
  reservations/2: *. The 2 reservations before it took effect (glob)
  r
  s
  $ ask slurmdb/cluster/lab '[(c["name"], c["nodes"]) for c in clusters]'; ask slurmdb/cluster/other | sed -n 1p
  200 [('lab', *)] (glob)
  404
