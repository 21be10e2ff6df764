Hold, Release and Cancel are offered to those who may use them. Job 1 is games's, in an account that daemon coordinates.

  $ . "$TESTDIR/setup.sh"
  $ { sacctmgr -i add account physics; sacctmgr -i add user games,daemon account=physics; } >/dev/null
  $ sacctmgr -i add coordinator account=physics names=daemon >/dev/null
  $ as-user games sbatch -Q -A physics --begin=now+1day --wrap true
  $ offered() { for user in games nobody daemon root; do sign_in as-user $user; api GET 'job?id=1' "'$user', sorted(filter(may.get, may))"; done; }
  $ offered
  200 ('games', ['cancel', 'hold'])
  200 ('nobody', [])
  200 ('daemon', ['cancel', 'hold'])
  200 ('root', ['cancel', 'hold'])

Its owner cannot undo an administrator's hold.

  $ scontrol hold 1; offered
  200 ('games', ['cancel'])
  200 ('nobody', [])
  200 ('daemon', ['cancel', 'hold'])
  200 ('root', ['cancel', 'hold'])
  $ for user in games nobody daemon; do sign_in as-user $user; api POST 'act?id=1&action=release' | cut -c1-3; done
  403
  403
  200

To name a step does not cancel its job.

  $ api POST 'act?id=1.0&action=cancel'; squeue -ho %T
  422 id cannot be "1.0"
  PENDING
