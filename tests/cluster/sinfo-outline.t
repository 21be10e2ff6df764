Plain sinfo is answered from an outline of the nodes. With --nodes it reads each of them, and must print the same.

  $ agree() {
  >   for words in '' -s -l -R -Rl -d -r -F -e '-p far,gpu' '-t idle' '-t drain,down' '-S N' '-S -D' '-F -o %T|%D|%N' '-o %A|%F' \
  >       '-o %R|%E|%u|%i|%v|%N' '-O statecomplete:50,nodes,nodelist'; do
  >     diff <(sinfo -h $words 2>&1) <(sinfo -h $words --nodes='n[1-12],m[1-3],q[08-11]' 2>&1) || echo "with $words"
  >   done
  > }
  $ agree
  $ sbatch -Q -w n1 --exclusive -t 20 --wrap 'sleep 600'; sbatch -Q -w n2 -t 20 --wrap 'sleep 600'; sbatch -Q -N3 -x n4 --exclusive --wrap true
  $ scontrol update node=n[6,8] state=drain reason=fan; scontrol update node=n7 state=drain reason=disk
  $ scontrol update node=n9 state=down reason=fan; scontrol update node=n10 state=fail reason=memory
  $ scontrol create reservation=work start=now duration=10 nodes=n[11-12] users=root flags=maint >/dev/null
  $ scontrol create reservation=kept start=now duration=10 nodes=n4 users=root >/dev/null
  $ await 'alloc mix plnd resv' sh -c 'sinfo -hN -p debug -o %t | xargs'; sinfo -h -p far -S N -o '%t %D %N'
  resv 1 n4
  idle~ 1 n5
  drain~ 3 n[6-8]
  down~ 1 n9
  fail~ 1 n10
  maint~ 2 n[11-12]
  $ agree

Nodes leave their kinds too.

  $ scancel 3; scontrol update node=n[1-2] state=drain reason=fan; scontrol update node=n8 state=undrain; agree
  $ scancel 1 2; scontrol delete reservation=kept; await '' squeue -h; agree
  $ scontrol reconfigure; agree; sinfo -h -p debug -o '%t %N'
  drain n[1-2]
  idle n[3-4]
