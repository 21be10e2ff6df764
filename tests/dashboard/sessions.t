Nothing listens, and there is no thread, until someone asks for a link. It then listens only on loopback.

  $ . "$TESTDIR/setup.sh"
  $ ports() { ss -Hltnp | grep -c "pid=$(cat "$DROVER_DIR/run/controller.pid"),"; }; export -f ports
  $ threads() { cat /proc/"$(cat "$DROVER_DIR/run/controller.pid")"/task/*/comm 2>/dev/null | grep -cx dashboard; }; export -f threads
  $ before=$(ports); threads; drover dashboard --json | grep -E 'url|address'; await 1 threads; echo $(($(ports) - before))
  0
    "url": "http://127\.0\.0\.1:\d+/#code=[0-9a-f]{32}", (re)
    "address": "127\.0\.0\.1:\d+", (re)
  1

A link is good once, and its code is no session.

  $ sign_in; api GET caller cluster; SECRET=$CODE api POST session; SECRET=$CODE api GET queue; SECRET= api GET map
  200 lab
  401 That link has been used, or has expired.
  401 You are not signed in.
  401 You are not signed in.

Another site's request does nothing, even with the secret. No cookie is set, no origin is let in, and a GET changes nothing.

  $ sbatch -Q --hold --wrap true
  $ fetch POST 'act?id=1&action=cancel' -H 'Sec-Fetch-Site: same-site'
  {"error":"Only the dashboard's own page may ask this."}
  403
  $ fetch GET 'act?id=1&action=cancel' | tail -1; squeue -h -o %T
  405
  PENDING
  $ fetch OPTIONS act -i -H 'Origin: http://127.0.0.1:1' -H 'Access-Control-Request-Method: POST' | grep -ic access-control
  0
  [1]
  $ fetch GET caller -i | grep -ioE "set-cookie|default-src 'none'|frame-ancestors 'none'"
  default-src 'none'
  frame-ancestors 'none'

Bad input gets its cause.

  $ api GET 'job?id=x'; api GET 'queue?page=-1'; api GET 'queue?page=99999999999' page; api GET 'node?at=4'
  404 "x" is not like 7, 7_3, 7_[1-4], 7+1 or 7.0
  422 page cannot be "-1"
  200 1
  404 the map has no such node
  $ api GET 'usage?range=age'; api POST 'act?id=1&action=explode'; api GET 'job?id=99' | cut -c1-40
  422 range cannot be "age"
  422 action cannot be "explode"
  404 this cluster has no record of job 99

A session ends when its user signs out, when tokens are withdrawn, and with the controller.

  $ api DELETE session; api GET caller
  200 done
  401 You are not signed in.
  $ sign_in; api GET queue 'all["waiting"]'; rm "$DROVER_DIR/authority/token-key"; api GET queue
  200 1
  401 You are not signed in.
  $ sign_in; old=$SECRET; drover down >/dev/null; drover up >/dev/null; sign_in; SECRET=$old api GET caller
  401 You are not signed in.

A port that is taken fails the command, and leaves the controller alone.

  $ echo "DashboardAddress=127.0.0.1:$(sed -n 's/^SlurmctldPort=//p' "$SLURM_CONF")" >>"$SLURM_CONF"; scontrol reconfigure
  $ drover dashboard; sed -i '$d' "$SLURM_CONF"; scontrol reconfigure; squeue -ho %T
  drover: error: *the dashboard cannot listen on 127.0.0.1:*: Address already in use* Change DashboardAddress (glob)
  PENDING

A site can name a proxy, and turn the dashboard off.

  $ echo DashboardURL=https://hpc.example.org/drover >>"$SLURM_CONF"; scontrol reconfigure; drover dashboard 2>/dev/null
  https://hpc.example.org/drover/#code=* (glob)
  $ echo DashboardAddress=none >>"$SLURM_CONF"; scontrol reconfigure; await "$before" ports; drover dashboard
  drover: error: *slurm.conf has DashboardAddress=none; try `drover top` (glob)
  [1]
  $ sed s/=none$/=6821/ "$SLURM_CONF" >"$ETC/bad.conf"; drover check "$ETC/bad.conf" 2>&1 | grep -o 'is not an address.*'
  is not an address and a port, such as 127.0.0.1:6821, nor none
