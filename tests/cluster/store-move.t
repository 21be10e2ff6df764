A cluster of root's moves from SQLite to PostgreSQL and back, under a running job. The server demands TLS and a password.

  $ export DROVER_DIR=$WORK/cluster; unset SLURM_CONF; postgres=$TESTDIR/../lab/postgres
  $ unshare -n sleep 300 >/dev/null 2>&1 & machine=$!; disown; await sleep cat /proc/$machine/comm
  $ on() { nsenter -n -t $machine "$@"; }; on ip link set lo up
  $ trap 'drover down >/dev/null; $postgres down db; kill $machine' EXIT
  $ certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem "${@:2}" 2>/dev/null; }
  $ certify ours; certify theirs
  $ certify server -CA ours.pem -CAkey ours.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
  $ chown postgres server.key
  $ on $postgres up db fsync=off "listen_addresses='127.0.0.1'" ssl=on "ssl_cert_file='$WORK/server.pem'" "ssl_key_file='$WORK/server.key'"
  $ sed -i 's/^host /hostssl /' db/data/pg_hba.conf; $postgres sql db postgres 'SELECT pg_reload_conf()'
  t
  $ $postgres sql db postgres 'CREATE DATABASE site'
  $ printf '%s\n' 'SlurmctldHost=localhost(127.0.0.1)' 'NodeName=m1 NodeAddr=127.0.0.1' 'PartitionName=all Nodes=ALL Default=YES' 'Include store.conf' >site.conf
  $ store() { echo "StateStore=$1" >store.conf; }; store sqlite
  $ on drover up --config site.conf >/dev/null 2>&1
  $ sacctmgr -iQ add account physics >/dev/null; sbatch -QW -o /dev/null --wrap true
  $ sbatch -Q -o out --wrap 'echo began; until [ -e go ]; do sleep 0.1; done'; await began cat out
  $ sbatch -QH -o held --wrap 'echo it ran'
  $ drover store move 2>&1 | grep -o 'first set StateStore'
  first set StateStore

A database that cannot be trusted or entered is refused before anything is stopped.

  $ try() { store "postgres://drover:$1"; on drover store move 2>&1 | grep -oE "$2"; }
  $ try "open%20sesame@localhost/site?sslrootcert=$WORK/theirs.pem" UnknownIssuer
  UnknownIssuer
  $ try "open%20sesame@127.0.0.1/site?sslrootcert=$WORK/ours.pem" 'not valid for name'
  not valid for name
  $ try "open%20sesame@localhost/site?sslmode=disable" 'no encryption'
  no encryption
  $ try "barley@127.0.0.1/site?sslmode=verify-ca&sslrootcert=$WORK/ours.pem" 'password authentication failed|barley'
  password authentication failed
  $ try "open%20sesame@localhost/elsewhere" '"elsewhere" does not exist'
  "elsewhere" does not exist

An empty database is not taken for a new cluster.

  $ store "postgres://drover:open%20sesame@localhost/site?sslrootcert=$WORK/ours.pem"
  $ on drover up 2>&1 | grep -o 'run `drover store move`'
  run `drover store move`
  $ on drover store move 2>&1 | sed -n 1,3p
  Moved * rows of * tables to postgres://localhost:5432/site, and read them back the same. (glob)
  The old store is kept as */drover.db.moved. (glob)
  Started the controller in */cluster. (glob)
  $ touch go; await 'COMPLETED COMPLETED PENDING' sh -c 'sacct -nXP -j 1,2,3 -o State | xargs'
  $ scontrol release 3; await 'it ran' cat held; sacctmgr -nP list account physics format=account
  physics
  $ scontrol show config | grep -E 'StateStore|sesame'; grep -rl sesame cluster/log
  StateStore              = postgres://localhost:5432/site
  [1]
  $ on drover store move 2>&1 | grep -o 'already holds a store'
  already holds a store
  $ $postgres sql db postgres 'CREATE DATABASE other'
  $ store "postgres://drover:open%20sesame@localhost/other?sslrootcert=$WORK/ours.pem"
  $ on drover up 2>&1 | grep -o 'jobs are in a database.* is empty'
  jobs are in a database (postgres://localhost:5432/site), and postgres://localhost:5432/other is empty

Nor is a lost setting. The way back is the same command, here with the password in a file.

  $ store sqlite; on drover up 2>&1 | grep -o 'StateStore names none'
  StateStore names none
  $ (umask 077; echo '*:*:site:drover:open sesame' >passwords)
  $ on drover store move --from "postgres://drover@localhost/site?passfile=$WORK/passwords" 2>&1 | sed -n 1p
  Moved * rows of * tables to */drover.db, and read them back the same. (glob)
  $ sbatch -W -o /dev/null --wrap true
  Submitted batch job 4

The database that was left cannot be used by mistake.

  $ store "postgres://drover@localhost/site?passfile=$WORK/passwords"; on drover up 2>&1 | grep -o 'its store was moved to [^,]*'
  its store was moved to */drover.db (glob)
