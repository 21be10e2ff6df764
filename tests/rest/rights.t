A token has its user's rights and no more, although the server runs as root.

  $ test "$(id -u)" = 0 || exit 80
  $ . "$TESTDIR/setup.sh"
  $ export "$(as-user games scontrol token lifespan=600)"; games=$SLURM_JWT nobody=$(token nobody) root=$(token root)
  $ submit '"hold": true'; squeue -h -o '%u %g'
  200 1
  games games
  $ ask POST slurm/node/n1 '{"state": ["DOWN"], "reason": "no"}' | sed -n 1p; ask slurm/reconfigure | sed -n 1p; ask slurm/nodes
  403
  403
  403
  Access/permission denied: with PrivateData=nodes, only an operator may list them
  $ metrics | grep -E '^drover_(jobs\{.*[1-9]$|nodes|findings)'
  drover_jobs{partition="debug",state="pending"} 1
  $ SLURM_JWT=$nobody; ask slurm/jobs jobs; ask slurmdb/jobs jobs; ask DELETE slurm/job/1 | sed -n 1p; squeue -h -o %T
  200 []
  200 []
  403
  PENDING
  $ metrics | grep -c '^drover_jobs{.*[1-9]$'
  0
  [1]

Only an administrator's token may name another user, and only an administrator gets another's.

  $ AS=games ask slurm/jobs; AS=nobody ask slurm/ping
  401
  Protocol authentication error: the token is nobody's, and only an administrator's may name another user
  200
  $ SLURM_JWT=$root AS=nobody ask slurm/jobs 'jobs, meta["client"]["user"]'
  200 ([], 'nobody')
  $ as-user nobody scontrol token username=games
  Error fetching token: Invalid user id
  scontrol: only root or SlurmUser may get a token for another user
  [1]

Tokens that are missing, altered, old or withdrawn.

  $ SLURM_JWT= ask slurm/ping; SLURM_JWT=${root%.*}.${games##*.} ask slurm/ping
  401
  Protocol authentication error: send the token from `scontrol token` as X-SLURM-USER-TOKEN, or as Authorization: Bearer
  401
  Protocol authentication error: the token was not signed by this cluster; get one with `scontrol token`
  $ export "$(scontrol token lifespan=1)"; await 1 sh -c 'ask slurm/ping | grep -c "has expired"'
  $ rm "$DROVER_DIR/authority/token-key"; SLURM_JWT=$root ask slurm/ping | sed -n 1p; SLURM_JWT=$(token root) ask slurm/ping
  401
  200
