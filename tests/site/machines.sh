# shellcheck shell=bash source=/dev/null
# The cases read this. A machine is a set of namespaces, with its own network, name, /etc, /opt, /usr/local and /var/lib.
declare -A machine

# In this shell, so that it can wait for a function.
await() { (. "$(type -P await)" "$@"); }

on() { nsenter --net --uts --mount --wd="$WORK" -t "${machine[$1]}" env -i HOME="$WORK" PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "${@:2}"; }

boot() {
  setsid unshare --net --uts --mount sleep 900 >/dev/null 2>&1 &
  machine[$1]=$!; disown
  await sleep cat "/proc/$!/comm"
  cp -a /etc "$WORK/$1.etc"
  rm -rf "$WORK/$1.etc/slurm"
  on "$1" sh -ec "mount --bind $WORK/$1.etc /etc; hostname $1; ip link set lo up
    for folder in /opt /usr/local /var/lib /run; do mount -t tmpfs -o mode=755 none \$folder; done
    mkdir /usr/local/bin; ln -s $(readlink -f "$(command -v drover)") /usr/local/bin/drover"
}

halt() {
  for name in "${!machine[@]}"; do
    on "$name" drover down --dir /var/lib/drover >/dev/null 2>&1
    kill "${machine[$name]}"
  done
}

# Runs each line of a page that has a machine's prompt, as in `head# drover up`, with the lines that continue it, in a
# login shell there. TOKEN is the last that `drover invite` printed. It stops at a failure, and shows it.
follow() {
  local name command token=
  while IFS= read -r -d '' command; do
    name=${command%%#*}
    on "$name" bash -lec "$(sed "1s/^$name# //; s/TOKEN/$token/" <<<"$command")" >>"$WORK/transcript" 2>&1 </dev/null ||
      { echo "failed: $command"; tail "$WORK/transcript"; return 1; }
    token=$(sed -n 's/^drover join \([^ ]*\).*/\1/p' "$WORK/transcript" | tail -n1)
  done < <(awk '/^[a-z0-9]+# / { if (open) printf "%c", 0; open = 1 } /^```/ { if (open) printf "%c", 0; open = 0 } open' "$1")
}
