The plot of fair share ends at what sshare shows: with usage from before the period, and with the accounts beneath.

  $ . "$TESTDIR/setup.sh"; me=$(id -un)
  $ for account in 'science fairshare=3' 'physics parent=science' 'arts fairshare=4'; do sacctmgr -i add account $account; done >/dev/null
  $ sacctmgr -i add user "$me" account=science,physics,arts >/dev/null
  $ for used in science=1 physics=2 arts=7; do sacctmgr -i modify user "$me" account=${used%=*} set RawUsage=${used#*=}0000000; done >/dev/null
  $ for account in science physics arts; do sbatch -QW -A $account --wrap true; done
  $ sign_in; api GET 'usage?range=hour' 'sorted((it["name"], round(it["part"][0], 2), round(it["part"][-1], 2)) for it in accounts)'
  200 [('arts', 0.7, 0.7), ('physics', 0.2, 0.2), ('science', 0.3, 0.3)]
  $ sshare -nP -o Account,User,NormUsage | awk -F'|' '$2 == "" && $1 != "root" { printf "%s %.1f\n", $1, $3 }' | xargs
  arts 0.7 science 0.3 physics 0.2
