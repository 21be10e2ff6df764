# Asks the dashboard what its page would.
# shellcheck shell=bash

# fetch METHOD PATH [CURL-OPTION]...: prints the body, then the status, as the holder of $SECRET.
fetch() { curl -sS --noproxy '*' -w '\n%{http_code}\n' -X "$1" -H "Authorization: Bearer $SECRET" "${@:3}" "$SITE/api/$2"; }

# api METHOD PATH [EXPRESSION]: prints the status, and the error or else a Python expression of the answer's members.
api() {
  fetch "$1" "$2" | python3 -c '
import json, sys
body, status = sys.stdin.read().splitlines()
answer = json.loads(body)
print(status, answer.get("error") or eval(sys.argv[1], {**answer}))' "${3:-'done'}"
}

# sign_in [COMMAND]...: sets SITE, CODE and SECRET from a new link, asked for under that command.
sign_in() {
  local link
  link=$("$@" drover dashboard 2>/dev/null)
  SITE=${link%/#*} CODE=${link#*=}
  SECRET=$(SECRET=$CODE api POST session secret | cut -d' ' -f2)
}
