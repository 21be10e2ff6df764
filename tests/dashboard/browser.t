The dashboard, in Chromium. Job 1 runs, job 2 is next in line, and job 3 has a name that looks like HTML.
It may take 900 s. That is only a last resort: each wait has a deadline of its own, and ends when the page has changed.

  $ sacctmgr -i add account physics >/dev/null; sacctmgr -i add user "$(id -un)" account=physics >/dev/null
  $ cat >job <<'END'
  > #!/bin/sh
  > srun true
  > echo '<script>first</script>'
  > until [ -e more ]; do sleep 0.2; done
  > printf '50%%\r\033[1m100%%\033[0m é\n'
  > sleep 1200
  > END
  $ sbatch -Q -A physics -w n1 -c2 --mem=300 -t 20 job; sbatch -Q -w n1 --exclusive -t 5 --wrap true
  $ sbatch -Q -w n1 --exclusive -J '<img src=x onerror=alert(1)>' --wrap true
  $ for _ in $(seq 25); do sbatch -Q --hold --wrap true; done
  $ python3 -B "$TESTDIR/tour.py"
  a link signs in and leaves no code in the address
  findings and the map follow the nodes
  the first jobs show before the whole queue has come
  the queue is paged searched and live
  a job is opened held and cancelled by keyboard
  a running job shows its use its steps and its output as it grows
  a click on a node lists its jobs and one on a row opens it
  the timeline has the planned start
  usage is by account
  every page fits a phone and has a dark mode
  nothing comes from elsewhere and no script fails
  signing out closes the page
