A real sshd, with the PAM lines of docs/ssh.md, on the loopback of a machine that unshare makes. It runs as root.
SSHD names its program, and TOP is the checkout.

  $ test -n "$TOP" -a -n "$SSHD" || exit 80
  $ . "$TESTDIR/machines.sh"; boot node; export DROVER_DIR=/var/lib/drover
  $ here() { on node env DROVER_DIR=$DROVER_DIR PATH=$DROVER_DIR/bin:/usr/local/bin:/usr/bin:/bin "$@"; }
  $ trap 'kill $(cat sshd.pid); here scancel -u games; here scancel -u daemon; await "" here squeue -h; halt' EXIT
  $ for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
  $ sed -i -E '/^(games|daemon):/s|[^:]*:[^:]*$|/:/bin/sh|' node.etc/passwd
  $ grep -q ^sshd: node.etc/passwd || echo sshd:x:64999:65534::/run/sshd:/bin/false >>node.etc/passwd
  $ { grep -E '^(account|session) ' "$TOP/docs/ssh.md" | sed 's|/usr/bin/drover|/usr/local/bin/drover|'
  >   printf '%s required pam_permit.so\n' auth account session; } >node.etc/pam.d/sshd
  $ printf '%s\n' 'ListenAddress 127.0.0.1' 'UsePAM yes' 'StrictModes no' 'PasswordAuthentication no' \
  >   "HostKey $WORK/host" "AuthorizedKeysFile $WORK/user.pub" "PidFile $WORK/sshd.pid" >sshd.conf
  $ on node sh -c "mkdir /run/sshd; $SSHD -f $WORK/sshd.conf -E $WORK/sshd.log"; await 1 grep -c . sshd.pid
  $ visit() { on node ssh -F /dev/null -i user -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
  >   -o BatchMode=yes -o LogLevel=INFO -l "$1" 127.0.0.1 "${@:2}" 2>ssh.err; }
  $ alive() { ps -o stat= -p "$1" | grep -vc Z; true; }
  $ start() { here "$(which as-user)" "$1" sbatch -Q --mem=100 -o /dev/null --wrap 'sleep 300'; await RUNNING here squeue -hu "$1" -o %T; }

Without a cluster, and without a job, only root gets in. Another user's job is no help, and the group adm is.

  $ visit games true; echo $?; visit root id -un
  255
  root
  $ here drover up --dir $DROVER_DIR >/dev/null 2>&1; await idle here sinfo -ho %T; start daemon
  $ visit games true; echo $?; grep -o 'Access denied.*node' ssh.err
  255
  Access denied by Drover: you have no active jobs on this node
  $ sed -i '/^adm:/s/[^:]*$/games/' node.etc/group; visit games id -un; sed -i '/^adm:/s/games$//' node.etc/group
  games
  $ here scancel 1; start games

With a job, the session has that job's CPUs, and its cgroups where there are any. It shows as a step.

  $ look='grep Cpus_allowed_list /proc/self/status; sed "s,/step_.*,," /proc/self/cgroup'
  $ diff <(visit games "$look") <(here "$(which as-user)" games srun --jobid 2 --overlap sh -c "$look")
  $ await 1 eval 'here sacct -nP -j 2 -o jobname,state | grep -c "ssh|COMPLETED"'

Cancelling that step ends the session, which may have a terminal, and the job goes on.

  $ visit games -tt 'tty; exec sleep 300' >terminal & session=$!
  $ await 1 grep -c /dev/pts terminal; here scancel $(here squeue --steps -ho '%i %j' | awk '$2 == "ssh" { print $1 }'); wait $session
  [255]
  $ here squeue -ho %T
  RUNNING

The session ends with the job, and so does what an earlier one left behind.

  $ left=$(visit games 'setsid sleep 300 </dev/null >/dev/null 2>&1 & echo $!')
  $ visit games 'echo $$; exec sleep 300' >pid & session=$!
  $ await 1 grep -c . pid; alive $left; here scancel 2; wait $session
  1
  [255]
  $ await 0 alive $left; await 0 alive $(cat pid)

The same holds where jobs have no cgroups.

  $ here drover down >/dev/null; here sed -i '/^ProctrackType/s/cgroup/linuxproc/; /cgroup/d' $DROVER_DIR/etc/slurm.conf
  $ here drover up --dir $DROVER_DIR >/dev/null 2>&1; start games
  $ left=$(visit games 'setsid sleep 300 </dev/null >/dev/null 2>&1 & echo $!'); grep -c job_3 /proc/$left/cgroup
  0
  [1]
  $ visit games 'echo $$; exec sleep 300' >pid2 & session=$!
  $ await 1 grep -c . pid2; alive $left; here scancel 3; wait $session
  1
  [255]
  $ await 0 alive $left; await 0 alive $(cat pid2)
