A cluster of root's has its store in PostgreSQL, with a synchronous replica. StateStore names the replica first.

  $ export DROVER_DIR=$WORK/cluster; unset SLURM_CONF; postgres=$TESTDIR/../lab/postgres
  $ unshare -n sleep 300 >/dev/null 2>&1 & machine=$!; disown; await sleep cat /proc/$machine/comm
  $ on() { nsenter -n -t $machine "$@"; }; on ip link set lo up
  $ trap 'drover down >/dev/null; for db in one two; do $postgres down $db 2>/dev/null; done; kill $machine' EXIT
  $ $postgres up one fsync=off; $postgres sql one postgres 'CREATE DATABASE site'; $postgres replica two one
  $ $postgres sql one postgres "ALTER SYSTEM SET synchronous_standby_names = '*'"
  $ $postgres sql one postgres 'SELECT pg_reload_conf()'
  t
  $ await sync $postgres sql one postgres 'SELECT sync_state FROM pg_stat_replication'
  $ printf '%s\n' 'SlurmctldHost=localhost(127.0.0.1)' 'NodeName=m1 NodeAddr=127.0.0.1' \
  >   'PartitionName=all Nodes=ALL Default=YES' "StateStore=postgres://drover@/site?host=$WORK/two,$WORK/one" >site.conf
  $ on drover up --config site.conf >/dev/null 2>&1
  $ sbatch -Q -o out --wrap 'echo began; until [ -e go ]; do sleep 0.1; done; exit 3'; await began cat out
  $ sbatch -Q -o second --wrap 'echo it ran'; drover backup before >/dev/null 2>&1

The primary crashes, a job ends meanwhile, and the replica is promoted. The same controller goes on, with nothing lost.

  $ $postgres down one immediate; touch go
  $ $postgres sql two postgres 'SELECT pg_promote()'
  t
  $ sbatch -W -o /dev/null --wrap true 2>/dev/null
  Submitted batch job 3
  $ sacct -nXP -o JobID,State,ExitCode; cat out second
  1|FAILED|3:0
  2|COMPLETED|0:0
  3|COMPLETED|0:0
  began
  it ran

A backup of PostgreSQL is restored into it. No job runs again, and no id is given out again.

  $ on drover restore before >restored 2>&1 || cat restored
  $ sbatch -W -o /dev/null --wrap true 2>/dev/null; cat out second
  Submitted batch job 4
  began
  it ran
