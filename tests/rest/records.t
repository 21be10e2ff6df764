Accounts, users, associations, QOS and wckeys are changed with sacctmgr's rights.

  $ test "$(id -u)" = 0 || exit 80
  $ . "$TESTDIR/setup.sh"
  $ tree() { sacctmgr -nP show assoc format=account,user,partition,parentname,share,maxjobs,grptres,qos | grep -v ^root; }
  $ ask POST slurmdb/qos '{"qos": [{"name": "high", "priority": {"set": true, "number": 9}, "flags": ["DENY_LIMIT", "NO_DECAY"],
  >   "limits": {"max": {"tres": {"per": {"user": [{"type": "gres", "name": "gpu", "count": 2}]}}}}, "colour": "red"}]}'
  200
  warning: the field "/colour" cannot be set here, and has no effect
  $ sacctmgr -nP show qos high format=priority,flags,maxtrespu
  9|DenyOnLimit,NoDecay|gres/gpu=2
  $ ask POST slurmdb/accounts_association '{"association_condition": {"accounts": ["sci"], "association": {"maxjobs": 5}},
  >   "account": {"description": "science"}}' 'added_accounts.split()[:3]'
  200 ['Adding', 'Account(s)', 'sci']
  $ ask POST slurmdb/accounts '{"accounts": [{"name": "chem", "associations": [{"parent_account": "sci", "shares_raw": 7}]}]}'
  200
  $ ask POST slurmdb/users_association '{"association_condition": {"accounts": ["chem"], "users": ["games"]}, "user": {}}'
  200
  $ ask POST slurmdb/users '{"users": [{"name": "nobody", "default": {"account": "sci"}, "wckeys": [{"name": "k"}]}]}'
  200
  $ ask POST slurmdb/associations '{"associations": [{"account": "chem", "user": "games", "partition": "gpu", "qos": ["high"]},
  >   {"account": "chem", "user": "games", "max": {"tres": {"total": [{"type": "cpu", "count": 4}]}}}]}'; tree | sort
  200
  chem|games|gpu||1|5||high
  chem|games|||1|5|cpu=4|normal
  chem|||sci|7|5||normal
  sci|nobody|||1|5||normal
  sci|||root|1|5||normal

A listing that is sent back changes nothing, and so leaves inherited limits inherited.

  $ before=$(sacctmgr -nP show transactions)
  $ for kind in accounts users associations qos wckeys; do
  >   ask POST slurmdb/$kind "$(ask slurmdb/$kind "__import__('json').dumps({'$kind': $kind})" | cut -c5-)"
  > done | uniq; test "$before" = "$(sacctmgr -nP show transactions)"
  200

A request is carried out whole or not at all, and only for those who may.

  $ ask POST slurmdb/associations '{"associations": [{"account": "sci", "shares_raw": 3}, {"account": "new", "parent_account": "none"}]}' | sed -n 1p
  422
  $ for path in account/sci user/nobody qos/high wckey/1 'associations?user=nobody'; do AS=games ask DELETE slurmdb/$path | sed -n 1p; done | uniq
  403
  $ AS=games ask POST slurmdb/users '{"users": [{"name": "games", "administrator_level": ["Operator"]}]}' | sed -n 1p
  403
  $ for path in account/sci,chem account/%22%22 associations 'association?user=games' user/none 'associations?account=sci&user=none,'; do ask DELETE slurmdb/$path | sed -n 1p; done | xargs
  400 400 400 400 404 404
  $ test "$before" = "$(sacctmgr -nP show transactions)"
  $ ask DELETE 'slurmdb/associations?account=sci&user='
  400
  user: Bad Request: it is empty, and without it more would be deleted; give a value
  $ ask DELETE 'slurmdb/association?user=games&partition=gpu' removed_associations; ask DELETE slurmdb/wckey/1 deleted_wckeys
  200 ['C = lab A = chem U = games P = gpu']
  200 ['k']
  $ ask DELETE slurmdb/qos/high removed_qos; ask DELETE slurmdb/user/games; ask DELETE slurmdb/account/chem 'removed_accounts + removed_associations'; tree
  200 ['high']
  200
  200 ['chem', 'C = lab A = chem']
  sci|||root|1|5||normal
  sci|nobody|||1|5||normal

The stream of events goes on from a reader's last id.

  $ stream() { curl -sSN --noproxy '*' -H "Authorization: Bearer $SLURM_JWT" "$@"; }
  $ curl -sSN --noproxy '*' -H "Authorization: Bearer $SLURM_JWT" "$REST/events" >live & reader=$!
  $ await 1 grep -cm1 ^id live; sbatch -QW --wrap true; await 1 grep -c job_ended live; kill $reader
  $ stream -H "Last-Event-ID: $(grep -m2 ^id live | sed -n '2s/id: //p')" "$REST/events?follow=false&jobs=1" | grep -o 'job_[a-z]*ed'
  job_started
  job_ended
  $ stream "$REST/events?follow=false&after=1-1" | sed -n 1p
  data: {"event":"gap","reason":"the controller has restarted since that cursor, and keeps no earlier events"}
  $ for query in after=x users=none-such colour=red; do stream -o /dev/null -w '%{http_code} ' "$REST/events?$query"; done; SLURM_JWT=x stream -o /dev/null -w '%{http_code}\n' "$REST/events"
  422 400 422 401
