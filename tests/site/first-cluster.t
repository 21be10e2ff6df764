The commands of docs/first-cluster.md, run by root on three machines that unshare makes. TOP is the checkout.

  $ test -n "$TOP" || exit 80
  $ . "$TESTDIR/machines.sh"; trap halt EXIT
  $ for name in head n1 n2; do boot $name; done
  $ on head sh -c 'ip link add lan type bridge && ip address add 10.0.0.10/24 dev lan && ip link set lan up'
  $ for number in 1 2; do
  >   on head ip link add name to-n$number type veth peer name eth0 netns ${machine[n$number]}
  >   on head ip link set to-n$number master lan up
  >   on n$number sh -c "ip address add 10.0.0.1$number/24 dev eth0 && ip link set eth0 up"
  > done
  $ follow "$TOP/docs/first-cluster.md"
  $ grep -E '^[01]: |No problems' transcript | sort
  0: n1
  1: n2
  No problems found.
  $ on head bash -lc 'sacct -nPX -o state,nodelist; sacctmgr -nP show assoc user=ann format=account,maxjobs'
  COMPLETED|n[1-2]
  COMPLETED|n1
  physics|20

A job outlives its agent, if that is started and stopped as the systemd unit says: only the main process is signalled.

  $ unit=$TOP/packaging/drover-agent@.service; grep ^KillMode "$unit"
  KillMode=process
  $ serve() { on n1 $(sed -n 's|^ExecStart=/usr/bin/||p' "$unit" | sed s/%i/n1/) >>agent.log 2>&1 & }
  $ on n1 drover down --dir /var/lib/drover >/dev/null; serve
  $ on head bash -lc "sbatch --parsable -w n1 -A root --wrap 'echo on >begun; until [ -e go ]; do sleep 0.1; done'"
  3
  $ await on cat begun; kill $(on n1 cat /var/lib/drover/run/n1.pid); wait $!; serve; touch go
  $ await COMPLETED on head bash -lc 'sacct -nPX -j 3 -o state'

Without --dir, `down` means a private cluster, and says where the site's is.

  $ on head drover down >/dev/null
  drover: your commands use another cluster, which `drover down --dir /var/lib/drover` stops
