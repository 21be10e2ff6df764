The commands of docs/migrating.md, run by root on a machine that unshare makes. TOP is the checkout. The old cluster is
Slurm with OLD_SYSTEM=slurm, and otherwise a Drover that stands in for it.

  $ test -n "$TOP" || exit 80
  $ . "$TESTDIR/machines.sh"; lab=$TESTDIR/../lab/lab; trap 'on head "$lab" down old >/dev/null 2>&1; halt' EXIT
  $ boot head; on head ip address add 10.0.0.10 dev lo; echo 127.0.0.1 head >>head.etc/hosts   # Slurm needs both
  $ on head "$lab" up ${OLD_SYSTEM:-drover} old >/dev/null
  $ old() { on head bash -c '. old/env; "$@"' - "$@"; }
  $ on head sh -c "mkdir /etc/slurm; cp old/*.conf /etc/slurm; ln -s $(dirname "$(dirname "$(old which sacct)")") /opt/slurm"
  $ old sbatch --parsable --wait -o /dev/null --wrap true
  1
  $ old scontrol update partitionname=debug state=down; old sbatch --parsable -o out --wrap 'echo moved'
  2
  $ await $'COMPLETED\nPENDING' old sacct -nPX -o state
  $ follow "$TOP/docs/migrating.md"
  $ await $'1|COMPLETED\n2|COMPLETED' on head bash -lc 'sacct -nPX -o jobid,state'; cat out
  moved
  $ old squeue -ho '%i %T'
  2 PENDING
