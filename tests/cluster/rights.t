Who may do what, as docs/security.md has it. Here daemon is SlurmUser, and games and man are ordinary users.

  $ who_may() { for user in games man daemon root; do as-user $user "$@" >/dev/null 2>&1 && echo $user; done | xargs; }

A job is its submitter's, whatever the command's environment says. The site's script runs as SlurmUser.

  $ as-user games env USER=root LOGNAME=root SLURM_JOB_UID=0 SLURM_JOB_USER=root sbatch -Q -J 'in sight' --wrap 'sleep 300'
  $ await 'games R daemon' squeue -h -o '%u %t %k'

Anyone can list.

  $ for command in squeue sinfo 'sacct -a' 'scontrol show config' 'drover why 1'; do who_may $command; done | uniq
  games man daemon root
  $ as-user man drover doctor 2>&1 | grep -c denied
  0
  [1]
  $ as-user man squeue -h -o %j
  in sight

A job answers to its owner and to administrators.

  $ who_may scancel -b -s CONT 1
  games daemon root
  $ who_may scontrol update job=1 name=renamed
  games daemon root
  $ who_may scontrol write batch_script 1 -
  games daemon root

Only its owner can start anything in it.

  $ who_may srun --jobid=1 true
  games
  $ echo text >file; who_may sh -c 'sbcast -j 1 file "$WORK/copy.$(id -u)"'
  games

The cluster answers to administrators.

  $ who_may scontrol update nodename=n4 comment=checked
  daemon root
  $ who_may scontrol update partitionname=long maxtime=5
  daemon root
  $ who_may scontrol reconfigure
  daemon root
  $ who_may drover invite
  daemon root
  $ who_may drover revoke n4
  daemon root

The accounts can make another, and an operator may change a job and not the cluster.

  $ sacctmgr -Qi add user man account=root adminlevel=operator
  $ who_may scontrol update job=1 name=again; who_may scontrol reconfigure
  games man daemon root
  daemon root
  $ sacctmgr -Qi modify user man set adminlevel=administrator; who_may scontrol reconfigure
  man daemon root

A controller whose address is loopback, and its agents, listen nowhere else.

  $ ss -Hltnp | grep -E "pid=($(cat "$DROVER_DIR"/run/*.pid | xargs | tr ' ' '|'))," | awk '{ sub(/:[0-9]*$/, "", $4); print $4 }' | uniq
  127.0.0.1

Secrets are in private folders, and a token's is in none.

  $ (cd "$DROVER_DIR"; stat -c %a authority nodes/n1 state authority/key.pem nodes/n1/key.pem | xargs)
  700 700 700 600 600
  $ drover invite 2>/dev/null | python3 -c '
  > import base64, pathlib, sys
  > secret = base64.urlsafe_b64decode(input().split("drover1-")[1] + "==")[-24:]
  > files = [path for path in pathlib.Path(sys.argv[1]).rglob("*") if path.is_file()]
  > print(any(secret in path.read_bytes() or secret.hex() in path.name for path in files))' "$DROVER_DIR/authority"
  False
