Every subcommand takes --json, and then prints JSON and nothing else on standard output.

  $ cat >pick.py <<'END'
  > import json, sys
  > text, documents = sys.stdin.read().strip(), []
  > while text:
  >     document, end = json.JSONDecoder().raw_decode(text)
  >     documents.append(document)
  >     text = text[end:].strip()
  > print(eval(sys.argv[1], {"it": documents[-1]}))
  > END
  $ j() { drover --json "${@:2}" 2>>said | python3 pick.py "$1"; }
  $ j 'it' run --wrap 'echo out; exit 3'
  {'job': '1', 'state': 'FAILED', 'exit_code': 3}
  $ j 'it["last_errors"]["lines"]' why 1; j 'len(it["events"])' history 1; j 'it["text"].split()' logs 1
  ['out']
  3
  ['out']
  $ j 'it["groups"][0]["states"]' efficiency 1; j 'it["nodes"], it["cpus"]' top; j 'it["is_well"]' doctor
  {'FAILED': 1}
  ({'idle': 4}, {'held': 0, 'total': 32})
  True
  $ j 'it["jobs"][0]["states"]' wait 1; j '"FAILED" in str(it)' events 1; j 'sorted(it)' dashboard
  {'FAILED': 1}
  True
  ['address', 'controller', 'expires', 'url']
  $ PAM_USER=root PAM_TYPE=account j it pam
  {'is_admitted': True}
  $ j 'it["nodes"], it["mistakes"]' check "$SLURM_CONF"; j 'sorted(it)' env; j 'it["started"]' up
  (4, [])
  ['DROVER_DIR', 'PATH', 'SLURM_CONF']
  []
  $ j 'len(it["editions"]) > 1' editions; j 'it["scripts"]' editions report --to 22.05
  True
  []
  $ printf '; MaxProcs: 2\n1 0 0 10 1 -1 -1 1 20 -1 1 1 1 1 1 1 -1 -1\n' >trace; j 'it["jobs"]' simulate --swf trace
  1
  $ j 'it["cluster"]' backup saved; j 'it["next_job_id"], it["started"]' restore saved; j 'it["error"]' upgrade --check
  lab
  (2, ['controller'])
  None
  $ trap 'drover down --dir guest >/dev/null 2>&1' EXIT
  $ j 'it["node"], it["started"]' join --dir guest --node guest "$(j 'it["token"]' invite)"; j it revoke guest
  ('guest', ['guest'])
  {'revoked': 'guest'}
  $ j 'it["stopped"]' down --dir guest
  ['guest']

So does one that fails.

  $ j 'it["error"][:24]' why 99; j 'it["error"][:20]' store move; j 'len(it["mistakes"])' check nowhere
  Invalid job id specified
  first set StateStore
  1
  $ j 'it["error"][:9]' wait --timeout 1 "$(sbatch --parsable --hold --wrap true)"; j 'it["is_admitted"]' pam; j 'sorted(it)' migrate --slurm-bin nowhere
  timed out
  False
  ['error']

A daemon's log is then one object a line.

  $ logged() { drover --json "$@" 2>log & await yes sh -c 'grep -q message log && echo yes'; kill $!; wait $!; python3 pick.py 'sorted(it)' <log; }
  $ crash n1; logged agent --node n1; crash controller; logged controller
  ['daemon', 'level', 'message', 'time']
  ['daemon', 'level', 'message', 'time']

Each says so in its help.

  $ drover --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p' | grep -vx help | sort >all
  $ for name in $(cat all); do drover $name --help | grep -q -e --json || echo "$name"; done
