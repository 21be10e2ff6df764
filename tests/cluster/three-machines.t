Three network namespaces stand for three machines: the controller's, and two that join it. A fourth is a stranger's.

  $ unset DROVER_DIR SLURM_CONF; declare -A machine
  $ on() { nsenter -n -t "${machine[$1]}" env DROVER_DIR="$WORK/$1" "${@:2}"; }
  $ trap 'for name in "${!machine[@]}"; do on $name drover down >/dev/null; kill ${machine[$name]}; done' EXIT
  $ for name in head left right stranger; do
  >   unshare -n sleep 300 >/dev/null 2>&1 & machine[$name]=$!; disown
  >   await sleep cat /proc/$!/comm; on $name ip link set lo up
  > done
  $ on head sh -c 'ip link add lan type bridge && ip address add 10.7.0.1/24 dev lan && ip link set lan up'
  $ number=2; for name in left right stranger; do
  >   on head ip link add name to-$name type veth peer name eth0 netns ${machine[$name]}
  >   on head ip link set to-$name master lan up
  >   on $name sh -c "ip address add 10.7.0.$((number++))/24 dev eth0 && ip link set eth0 up"
  > done
  $ cat >site.conf <<'END'
  > ClusterName=three
  > SlurmctldHost=head(10.7.0.1)
  > SlurmdParameters=config_overrides
  > NodeName=left NodeAddr=10.7.0.2
  > NodeName=right NodeAddr=10.7.0.3
  > PartitionName=all Nodes=ALL Default=YES
  > END
  $ on head drover up --config site.conf 2>&1 | sed -n 1p
  Started the controller in */head. (glob)

Each joins with a token, and gets the configuration from the controller.

  $ for name in left right; do
  >   line=$(on head drover invite --nodes $name 2>/dev/null); on $name $line --node $name | sed -n 1,2p
  > done
  Joined as left.
  Started the agent of left in */left. (glob)
  Joined as right.
  Started the agent of right in */right. (glob)
  $ on left sinfo -h -o '%N %T'
  left,right idle
  $ (eval "$(on left drover env)"; await 1 grep -c '^ClusterName=three' "$SLURM_CONF")

A second user submits on one machine, and the job runs as that user on the other.

  $ on left as-user games sbatch --wait -w right -o out --wrap 'id -un; ip -o -4 address show eth0 | grep -o "10[0-9.]*/"'
  Submitted batch job 1
  $ cat out
  games
  10.7.0.3/

A step runs on both machines, and its input and output cross the network.

  $ echo hello | on left as-user games srun -N2 -l sh -c 'echo $(cat) $(id -un) $(ip -o -4 address show eth0 | grep -o "10[0-9.]*/")' | sort
  0: hello games 10.7.0.2/
  1: hello games 10.7.0.3/

The controller relays for its own machine. No line is lost or repeated when it and the node's agent are killed.

  $ crash_on() { pid=$(cat $1/run/$2.pid); kill -9 $pid; await '' sh -c "ps -o stat= -p $pid | grep -v Z; true"; }
  $ on head srun -w right sh -c 'seq 300000; until [ -e go ]; do sleep 0.1; done; seq 300001 600000; exit 3' >lines 2>err & srun=$!
  $ await 300000 tail -n1 lines; crash_on head controller; crash_on right right; touch go
  $ for name in head right; do on $name drover up >/dev/null 2>&1; done; wait $srun
  [3]
  $ seq 600000 | cmp - lines

A step ends when its srun dies on another machine.

  $ on head sh -c 'echo $$ >srun.pid; exec srun -w right sh -c "echo \$\$; exec sleep 300"' >task.pid 2>err & disown
  $ await 1 grep -c . task.pid; kill -9 $(cat srun.pid); await '' sh -c "ps -o pid= -p $(cat task.pid); true"

A compute node's root is not the cluster's.

  $ on left scontrol update nodename=right state=drain reason=spite 2>/dev/null
  [1]
  $ on head sinfo -h -o '%N %T'
  left,right idle

A token that was used, one that has expired, and one that was made up admit nobody.

  $ on stranger $line --node right 2>&1 | grep -oi 'permission denied'
  permission denied
  $ line=$(on head drover invite --valid 1 2>/dev/null); sleep 2
  $ on stranger $line --node guest 2>&1 | grep -o expired
  expired
  $ on stranger drover join made-up --node guest 2>/dev/null
  [1]
  $ ls -A stranger/nodes

A peer with no certificate, or with one of its own making, is not even told the release.

  $ cat >knock.py <<'END'
  > import socket, ssl, sys
  > context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
  > context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
  > context.set_alpn_protocols(["drover"])
  > if sys.argv[1:]:
  >     context.load_cert_chain(sys.argv[1] + "/cert.pem", sys.argv[1] + "/key.pem")
  > connection = socket.create_connection(("10.7.0.1", 6817), timeout=20)
  > try:
  >     print("greeted" if b"drover" in context.wrap_socket(connection).recv(1000) else "refused")
  > except (ssl.SSLError, ConnectionError):
  >     print("refused")
  > END
  $ on left python3 knock.py left/nodes/left
  greeted
  $ on stranger python3 knock.py
  refused
  $ on stranger python3 knock.py "$ETC/cluster/nodes/n1"
  refused

On a machine that has joined, up and down concern its agent alone.

  $ on right drover down
  Stopped the agent of right.
  $ on right drover up | sed -n 1p
  Started the agent of right in */right. (glob)
  $ on right as-user games sbatch --wait -Q -N2 -o /dev/null --wrap true
