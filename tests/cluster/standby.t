Three network namespaces stand for two controllers' machines and a node. PostgreSQL is reached through its socket.

  $ unset DROVER_DIR SLURM_CONF; declare -A machine; postgres=$TESTDIR/../lab/postgres
  $ on() { nsenter -n -t "${machine[$1]}" env DROVER_DIR="$WORK/$1" "${@:2}"; }
  $ trap 'for name in "${!machine[@]}"; do on $name drover down >/dev/null; kill ${machine[$name]}; done; $postgres down db' EXIT
  $ for name in first second node; do
  >   unshare -n sleep 300 >/dev/null 2>&1 & machine[$name]=$!; disown
  >   await sleep cat /proc/$!/comm; on $name ip link set lo up
  > done
  $ on node sh -c 'ip link add lan type bridge && ip address add 10.7.0.9/24 dev lan && ip link set lan up'
  $ number=1; for name in first second; do
  >   on node ip link add name to-$name up master lan type veth peer name eth0 netns ${machine[$name]}
  >   on $name sh -c "ip address add 10.7.0.$((number++))/24 dev eth0 && ip link set eth0 up"
  > done
  $ $postgres up db fsync=off
  $ cat >site.conf <<END
  > StateStore=$($postgres database db)
  > SlurmctldHost=first(10.7.0.1)
  > SlurmdParameters=config_overrides
  > NodeName=node NodeAddr=10.7.0.9
  > PartitionName=all Nodes=ALL Default=YES
  > END
  $ on first drover up --config site.conf >/dev/null 2>&1
  $ on node $(on first drover invite --nodes node 2>/dev/null) --node node | sed -n 1p
  Joined as node.
  $ on first scontrol takeover 2>&1 | grep -o 'there is no standby'
  there is no standby

A standby needs only a line in the file, and the file. The node learns of it.

  $ echo 'SlurmctldHost=second(10.7.0.2)' >>site.conf
  $ on first drover down >/dev/null; on first drover up 2>&1 | sed -n 1p
  Started the controller and the agent of first in */first. (glob)
  $ on first drover doctor | grep -o 'The controller on second is down'
  The controller on second is down
  $ on first scontrol takeover 2>&1 | grep -o 'second is down'
  second is down
  $ on second drover up --config site.conf 2>&1 | sed -n 1p
  Started the controller and the agent of second in */second. (glob)
  $ await 2 grep -c . node/nodes/node/controllers
  $ both() { on $1 scontrol ping 2>/dev/null; }
  $ until both node | grep -q 'second is UP'; do sleep 0.1; done; both node
  Slurmctld(primary) at first is UP
  Slurmctld(backup) at second is UP
  $ on node drover up --dir other --config site.conf 2>&1 | grep -o "no SlurmctldHost line has this machine's name"
  no SlurmctldHost line has this machine's name

Only an administrator moves control. A token of one controller is good at the other.

  $ on second as-user games scontrol takeover 2>&1 | grep -o 'only root or SlurmUser'
  only root or SlurmUser
  $ line=$(on first drover invite --nodes guest 2>/dev/null)
  $ on first scontrol takeover; on first scontrol ping 2>&1 >/dev/null
  scontrol: second is in control
  $ on node $line --node guest | sed -n 1p
  Joined as guest.

A controller that stands still is replaced, even for commands on its own machine. It wakes as a standby.

  $ on first sbatch -Q -o out --wrap 'echo began; until [ -e go ]; do sleep 0.1; done; exit 3'; await began cat out
  $ on first scontrol takeover 1; kill -STOP $(cat second/run/controller.pid)
  $ on second sbatch --parsable -H --wrap true 2>/dev/null
  2
  $ kill -CONT $(cat second/run/controller.pid)
  $ await 1 sh -c "sed -n '/no longer in control/,\$p' second/log/controller.log | grep -cm1 'second stands by'"

Each controller is upgraded on its own machine, under that job. One is in the foreground, and keeps its process.
So does an agent that has been restarted from afar, even when it carries the request for its own restart.

  $ kill $(cat second/run/controller.pid); await '' sh -c 'ls second/run | grep spare; true'
  $ while test -e /proc/$(cat second/run/controller.pid 2>/dev/null || echo none)/exe; do sleep 0.1; done
  $ on second drover controller >>second/log/controller.log 2>&1 & disown
  $ settled() { until [ "$(both node | grep -c UP)" = 2 ]; do sleep 0.1; done; }
  $ until on second drover upgrade --check --all 2>&1 | grep -q 'on the controller'; do sleep 0.1; done
  $ settled; pid=$(cat second/run/controller.pid)
  $ for name in second first second; do on $name drover upgrade --all 2>&1 | grep -E 'controllers:|now run|error'; settled; done
  *controllers: the one on first is not restarted from here; run `drover upgrade` there too (glob)
  ? daemon(s) now run Drover *. (glob)
  *controllers: the one on second is not restarted from here; run `drover upgrade` there too (glob)
  ? daemon(s) now run Drover *. (glob)
  *controllers: the one on first is not restarted from here; run `drover upgrade` there too (glob)
  ? daemon(s) now run Drover *. (glob)
  $ test $pid = $(cat second/run/controller.pid); on node squeue -h -j 1 -o %T
  RUNNING

A certificate that one controller renews is good at the other, and so is a revocation.

  $ sql() { $postgres sql db $(sed -n 's|^StateStore=postgres://[^/]*/\([^?]*\).*|\1|p' site.conf) "$1"; }
  $ sql "UPDATE authority SET content = convert_to(regexp_replace(convert_from(content, 'UTF8'), ' \d+', ' $(date -d '5 days' +%s)'), 'UTF8') WHERE name = 'members/node'" >/dev/null
  $ cp node/nodes/node/key.pem old.pem; touch -d yesterday node/nodes/node/cert.pem; on node drover down >/dev/null; on node drover up >/dev/null 2>&1
  $ await 1 grep -c 'has a new certificate' node/log/node.log; cmp -s old.pem node/nodes/node/key.pem
  [1]
  $ on first drover revoke guest | cut -d. -f1; on first scontrol takeover 1; on first scontrol takeover 0
  Revoked guest
  $ await allocated nsenter -n -t ${machine[first]} env DROVER_DIR=$WORK/first sinfo -h -r -o %T
  $ await revoked grep -om1 revoked node/log/guest.log

A cluster that began on PostgreSQL does not start afresh without it.

  $ grep -v 'StateStore\|second' site.conf >lost.conf; mkdir -p copy; cp -a first/state first/authority copy
  $ on first drover up --dir copy --config lost.conf 2>&1 | grep -o 'StateStore names none'
  StateStore names none

While the database is away the job ends, its outcome waits on the node, and commands say what is wrong.

  $ $postgres down db immediate; touch go
  $ until on node scontrol ping 2>&1 | grep -q 'the database is away'; do sleep 0.1; done
  $ on second drover up 2>&1 | grep -o 'the database is away'
  the database is away
  $ $postgres up db
  $ until on second sacct -nXP -j 1 -o State,ExitCode 2>/dev/null | grep FAILED; do sleep 0.1; done
  FAILED|3:0
  $ cat out
  began
