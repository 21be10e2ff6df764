A session has its user's rights and no more, although the controller runs as root.

  $ . "$TESTDIR/setup.sh"
  $ as-user games sbatch -Q -J plans --wrap 'echo private; sleep 600'; await private cat slurm-1.out
  $ sign_in; api GET queue '[row["name"] for row in rows]'; api GET map 'groups[0]["states"]'; api GET 'usage?range=hour' 'len(accounts)'
  200 ['plans']
  200 biii
  200 1

What was kept for one user is not shown to the next.

  $ sign_in as-user nobody; api GET caller user; api GET queue 'rows, all'; api GET timeline running
  200 nobody
  200 ([], {'running': 0, 'waiting': 0, 'ended': 0})
  200 {'rows': [], 'more': 0}
  $ api GET glance 'rows, all["running"]'
  200 ([], 0)
  $ api GET 'usage?range=hour' 'accounts, cpu, isPartial'
  200 ([], [], True)
  $ for page in map node findings 'job?id=1' 'output?id=1' 'samples?id=1'; do api GET "$page" | cut -c1-3; done | uniq -c
        6 403
  $ api POST 'act?id=1&action=cancel'; squeue -h -o %T
  403 job 1 belongs to another user
  RUNNING

Its owner may do all that.

  $ sign_in as-user games; api GET 'output?id=1' text.strip\(\); api GET 'usage?range=hour' 'sum(accounts[0]["starts"]), accounts[0]["part"]'
  200 private
  200 (1.0, [])
  $ api GET glance 'rows[0]["name"], all["running"]'
  200 ('plans', 1)
  $ api POST 'act?id=1&action=cancel'; await '' squeue -h
  200 done
