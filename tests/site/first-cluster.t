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
