A backup is taken while jobs wait and run.

  $ marked() { sbatch --parsable -o /dev/null "${@:2}" --wrap "echo $1 >>marks; until [ -e go.$1 ]; do sleep 0.1; done"; }
  $ queue() { squeue -h -S i -o '%i %t' | paste -sd,; }; export -f queue
  $ sacctmgr -Q -i add account physics
  $ marked short; marked long; marked released -H; marked cancelled -H
  1
  2
  3
  4
  $ await 2 grep -c . marks; drover backup saved
  Backed up the cluster lab to */saved (glob)
  $ stat -c %a saved; drover backup saved 2>&1 | grep -o 'exists; name a new folder'
  700
  exists; name a new folder

Then things happen, some by mistake.

  $ touch go.short go.released; scontrol release 3; scancel 4; sacctmgr -Q -i delete account physics
  $ marked later; marked waiting -H; await 4 grep -c . marks; await '2 R,5 R,6 PD' queue
  5
  6

The restore undoes the mistakes. It repeats no job and no id, and loses none.

  $ drover restore saved
  The store as it was is in */backups/*-before-restore (glob)
  Restored the cluster lab to its backup of *. (glob)
  Submitted since the backup, and kept as they are: 5,6
  Have run since the backup, and keep their present records: 1,2,3
  Cancelled since the backup, and in the queue again: 4
  The next job id is 7.
  Started the controller again.
  $ sacctmgr -nP show account physics format=account; queue
  physics
  2 R,4 PD,5 R,6 PD
  $ touch go.waiting; scontrol release 6; await COMPLETED sacct -nPX -j 6 -o state; marked last -H
  7

Now the store is destroyed. The nodes still run jobs 2 and 5, and have seen a later epoch than the backup's.

  $ crash controller; rm "$DROVER_DIR"/state/drover.db-*; seq 5000 >"$DROVER_DIR/state/drover.db"
  $ drover restore saved 2>said
  Its folder has been moved to */backups/*-before-restore* (glob)
  Restored the cluster lab to its backup of *. (glob)
  Held, since they may have run since the backup (`scontrol release` lets one go): 3,4
  Were running; each goes on if its node still has it, and otherwise ends NODE_FAIL: 1,2
  The next job id is 1000005.
  `drover up` starts it.
  $ grep -c 'is not known' said; drover up >/dev/null; await '2 R,3 PD,4 PD' queue
  1
  $ squeue -h -j 3 -o %r; sacct -nPX -j 1 -o state
  restored from a backup, and may have run since
  NODE_FAIL
  $ await 1 grep -c 'still has job 5, which is not on record' "$DROVER_DIR/log/controller.log"
  $ touch go.long go.next; await COMPLETED sacct -nPX -j 2 -o state; marked next -W; sort marks | uniq -d
  1000005

Where only the controller can open its store, it makes the copy, for an administrator alone. Nor can others restart a daemon.

  $ cat >ask.py <<'END'
  > import os, re, socket, struct, sys
  > link = socket.socket(socket.AF_UNIX)
  > link.connect(os.environ["DROVER_DIR"] + "/run/controller.sock")
  > for frame in b"\x0a\x06drover\x18\x01\x20\x01", {"copy": b"\xda\x14\0", "restart": b"\xd2\x14\0"}[sys.argv[1]]:
  >     link.sendall(struct.pack(">I", len(frame)) + frame)
  > link.shutdown(socket.SHUT_WR)
  > print(re.search(rb"state/snapshot|only root.*", link.makefile("rb").read())[0].decode())
  > END
  $ for request in copy restart; do as-user games /usr/bin/python3 ask.py $request; done; python3 ask.py copy
  only root or SlurmUser may copy the store
  only root or SlurmUser may restart a daemon
  state/snapshot
  $ python3 -c "import sqlite3; print(*sqlite3.connect('$DROVER_DIR/state/snapshot/drover.db').execute('SELECT next_job FROM cluster'))"
  (1000006,)

What is not a backup, or is another cluster's, or is damaged, or comes from a later release, changes nothing.

  $ pid=$(cat "$DROVER_DIR/run/controller.pid"); for name in other damaged newer; do cp -r saved $name; done
  $ sed -i s/lab/other/ other/manifest.json; truncate -s 9000 damaged/drover.db
  $ python3 -c "import sqlite3; sqlite3.connect('newer/drover.db').executescript('INSERT INTO migrations VALUES (999, \'9.9.9\')')"
  $ for name in marks other damaged newer; do drover restore $name 2>&1 | grep -oE 'not a folder that|of the cluster "other"|is damaged|Drover 9.9.9'; done
  not a folder that
  of the cluster "other"
  is damaged
  Drover 9.9.9
  $ test $pid = $(cat "$DROVER_DIR/run/controller.pid"); queue
  3 PD,4 PD

A store that was begun afresh has other jobs under the same ids, and is not mixed with the backup.

  $ drover down >/dev/null; rm -r "$DROVER_DIR/state"; drover up >/dev/null; for job in 1 2 3 4 5 6; do sbatch -Q -H --wrap true; done
  $ drover restore saved 2>&1 | grep -c 'is not known'; await '3 PD,4 PD' queue
  1

A backup also starts the cluster again in a new directory, with the authority that its machines trust.

  $ scancel 3 4; drover down >/dev/null; drover restore saved --dir fresh --config "$ETC/slurm.conf" --next-job-id 2000000 2>&1 | grep 'next job'
  The next job id is 2000000.
  $ drover up --dir fresh >/dev/null 2>&1; cmp fresh/authority/ca.pem "$DROVER_DIR/authority/ca.pem"
  $ DROVER_DIR=fresh sbatch --parsable -W -o /dev/null --wrap true; drover down --dir fresh >/dev/null
  2000000
