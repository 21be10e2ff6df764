Nodes, reservations and accounts, from a server that has no rights of its own.

  $ test "$(id -u)" = 0 || exit 80
  $ . "$TESTDIR/setup.sh" as-user nobody
  $ ask POST slurm/node/n2 '{"state": ["DRAIN"], "reason": "bad fan"}'; ask slurm/node/n2 '[(n["state"], n["reason"]) for n in nodes]'
  200
  200 [(['IDLE', 'DRAIN'], 'bad fan')]
  $ metrics | grep -E '^drover_(cpus|nodes)'
  drover_nodes{state="idle",flags="",release="*"} 3 (glob)
  drover_nodes{state="idle",flags="drain",release="*"} 1 (glob)
  drover_cpus{state="allocated"} 0
  drover_cpus{state="idle"} 24
  drover_cpus{state="other"} 8
  $ for minutes in 20 30; do
  >   ask POST slurm/reservation '{"name": "r", "start_time": 4000000000, "duration": '$minutes', "node_list": ["n4"], "users": ["games"]}'
  > done; ask slurm/reservation/r '[(r["node_list"], r["end_time"]["number"]) for r in reservations]'
  200
  200
  200 [('n4', 4000001800)]
  $ ask DELETE slurm/reservation/r; ask slurm/reservation/r
  200
  404
  Not Found: you can see no reservation "r"
  $ sacctmgr -i add account science >/dev/null; sacctmgr -i add user games account=science >/dev/null
  $ ask 'slurmdb/user/games?with_assocs=true' '[a["account"] for a in users[0]["associations"]]'
  200 ['science']
  $ ask 'slurmdb/associations?account=science' '[a["user"] for a in associations]'
  200 ['', 'games']

Listings hold what the commands' --json does.

  $ same() { test "$(ask "$1" "$2")" = "200 $("${@:3}" --json | python3 -c "import json, sys; print(json.load(sys.stdin)['$2'])")"; }
  $ same slurm/partitions partitions scontrol show partitions && same slurm/licenses licenses scontrol show licenses
  $ same slurmdb/accounts accounts sacctmgr show accounts && same slurmdb/qos qos sacctmgr show qos
  $ same slurmdb/associations associations sacctmgr show associations

Each listing in the document is served, and fits its schema.

  $ curl -s --noproxy '*' "$REST/openapi/v3" | python3 -c 'import json, sys
  > for path, operations in json.load(sys.stdin)["paths"].items():
  >     if "get" in operations and "v0.0.45" in path and "{" not in path: print(path[1:].replace("/v0.0.45", ""))' |
  >   while read -r path; do ask "$path"; done | sort -u
  200
