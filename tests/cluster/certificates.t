A node's certificate is renewed, expires and is revoked. Dates are moved by editing the roll, which is text.

  $ far() { DROVER_DIR=$WORK/far "$@"; }
  $ trap 'far drover down >/dev/null' EXIT
  $ join() { far drover down >/dev/null 2>&1; far $(drover invite --nodes far 2>/dev/null) --node far 2>&1 | sed -n 1p; }
  $ export roll=$DROVER_DIR/authority/members/far folder=far/nodes/far
  $ days_left() { awk -v now="$(date +%s)" '{ print $2 ? int(($2 - now) / 86400 + 0.5) : "unlimited" }' $roll; }; export -f days_left
  $ expire_in() { sed -i "s/ .*/ $(date -d "$1" +%s)/" $roll; }
  $ restart() { far drover down >/dev/null; touch -d yesterday $folder/cert.pem; far drover up >/dev/null 2>&1; }
  $ printf 'NodeName=far NodeAddr=127.0.0.1 NodeHostname=far\nPartitionName=far Nodes=far\n' >>"$SLURM_CONF"; scontrol reconfigure
  $ join; days_left
  Joined as far.
  90

The doctor tells of one that should have been renewed. Its agent gets a new key, and the old one stops working.

  $ expire_in '5 days'; drover doctor | grep certificates
  *The certificates of far expire soon; start their agents, which renew them. (glob)
  $ cp -a $folder old; restart; await 90 days_left; cmp -s old/key.pem $folder/key.pem
  [1]
  $ far as-user games srun -p far echo still works
  still works
  $ far drover down >/dev/null; cp -a old/. $folder; far drover up 2>&1 | grep -om1 'was replaced or withdrawn'
  was replaced or withdrawn

One that was away for too long is told what to do, and that works.

  $ join; expire_in '-3 days'; restart; await expired grep -om1 expired far/log/far.log
  Joined as far.
  $ grep -om1 'the certificate of far expired.*prints' far/log/far.log
  the certificate of far expired 3 days ago by the controller's clock; run `drover invite --nodes far` on the controller's machine, then on far `drover down` and the line that it prints
  $ join; await idle sinfo -h -n far -o %T
  Joined as far.

Only an administrator revokes. The node's link and a command that waits through it end at once, and the node is down.

  $ far as-user games sbatch -H -W -J waits --wrap true >waiting 2>&1 & await waits squeue -h -n waits -o %j
  $ as-user games drover revoke far
  drover: error: Invalid user id: only root or SlurmUser may revoke a certificate
  [1]
  $ drover revoke far,never
  drover: error: Invalid node name specified: never has never joined; nothing was revoked
  [1]
  $ drover revoke far; wait $!; grep -om1 'was revoked' waiting
  Revoked far. To bring one back, use `drover invite --nodes`.
  was revoked
  $ await 'down* certificate revoked' sinfo -h -n far -o '%T %E'
  $ far squeue 2>&1 | grep -om1 'was revoked'
  was revoked

A token for anyone cannot take the name. With no limit on the lifetime, certificates have the form that they always had.

  $ far drover down >/dev/null; far $(drover invite 2>/dev/null) --node far 2>&1 | grep -o 'has already joined'
  has already joined
  $ echo CertificateLifetime=UNLIMITED >>"$SLURM_CONF"; scontrol reconfigure; join; days_left
  Joined as far.
  unlimited

Such a one is replaced only when the site chooses a lifetime.

  $ sed -i 's/=UNLIMITED$/=10days/' "$SLURM_CONF"; scontrol reconfigure; restart; await 10 days_left
