# Starts a slurmrestd that ends with the case, and gets root's token. Words given are a command to start it under.
# shellcheck shell=bash
PATH=$TESTDIR:$PATH
"$@" slurmrestd 127.0.0.1:0 >rest.log 2>&1 &
# shellcheck disable=SC2064
trap "kill $!" EXIT
await 1 grep -c listening rest.log
REST=$(grep -o 'http://.*' rest.log)
export REST "$(scontrol token)"

# token USER
token() { scontrol token username="$1" | cut -d= -f2; }

# submit FIELDS [SCRIPT]
submit() {
  ask POST slurm/job/submit "{\"script\": \"#!/bin/sh\\n${2:-true}\",
    \"job\": {\"current_working_directory\": \"$PWD\", $1}}" job_id
}

metrics() { curl -sS --noproxy '*' -H "Authorization: Bearer $SLURM_JWT" "$REST/metrics"; }
