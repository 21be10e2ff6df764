A dump holds every setting, so loading it over other records brings them all back.

  $ acct() { sacctmgr -i "$@" >said 2>&1 || cat said; }
  $ acct add qos low
  $ acct add qos high preempt=low preemptmode=requeue gracetime=90 flags=NoDecay maxjobspu=2 usagefactor=.5
  $ acct add account science description="it's: #1" grptres=mem=1500,gres/gpu=2 qos+=high
  $ acct add account chem parent=science fairshare=parent flags=UsersAreCoords
  $ acct add user games account=chem,science partition=long qos=-normal wckeys=a,b maxwall=1-0
  $ acct add user man account=science comment='On leave'
  $ acct add user news account=science; acct add coordinator account=chem names=news
  $ acct dump lab file=first.cfg
  $ acct add account extra; acct modify user man set maxjobs=1; acct delete user games; acct delete qos high
  $ acct load first.cfg clean; acct dump lab file=second.cfg
  $ diff first.cfg second.cfg
  $ sacctmgr -nP show assoc user=games format=lineage,qos,maxwall
  /science/0-games/long/|high|1-00:00:00
  /science/chem/0-games/long/|high|1-00:00:00

A file with a mistake in its last line changes nothing.

  $ printf 'Cluster - lab\nAccount - arts\nUser - man:MaxJobs=many\n' >bad.cfg
  $ sacctmgr -i load bad.cfg 2>&1 | grep line; sacctmgr -nP show account arts
   Problem with line(3)

PrivateData leaves a user their own records, with what they inherit.

  $ as-user man sacctmgr -nP show assoc format=account,user,qos
  science|man|high,normal
  $ as-user man sacctmgr -nP show user format=user; as-user man sacctmgr -nP show account
  man
  $ as-user man sacctmgr -nP show transaction withassoc format=user | sort -u
  man
  $ as-user news sacctmgr -nP show assoc account=chem format=user | xargs
  games

It hides jobs from sacct and from `drover why`, and nodes from sinfo, scontrol and `drover doctor`.

  $ as-user man sbatch -Q -o /dev/null --comment=first --wrap 'exit 3'
  $ await FAILED as-user man sacct -nPX -o state
  $ as-user daemon sacct -anPX -j 1
  $ for c in 'drover why 1' sinfo 'scontrol show node' 'scontrol show part' 'drover doctor' 'sacctmgr show event'; do
  >   as-user daemon $c 2>&1 | grep -c 'Access/permission denied'
  > done | xargs
  1 1 1 1 1 1

sacct shows what AccountingStoreFlags names, and what a job's owner adds afterwards.

  $ sacct -nB -j 1 | grep exit; sacct -n --env-vars -j 1 | grep .; sacct -nPX -j 1 -o comment,qosraw
  exit 3
  NONE
  |1
  $ as-user man sacctmgr -iQ modify job jobid=1 set comment=expected derivedexitcode=7
  $ sacct -nPX -x "$(sacctmgr -nP show assoc user=man format=id)" -o comment,derivedexitcode
  expected|7:0

Commands can come from standard input, and the log and the records survive a restart.

  $ printf 'add qos late\ny\nadd qos never\nn\n' | sacctmgr >/dev/null
  $ drover down >/dev/null; drover up >/dev/null 2>&1
  $ sacctmgr -nP show transaction action='Add QOS' format=where | tail -1; sacctmgr -nP show event event=cluster format=tres | wc -l
  late
  1
  $ sacctmgr --json show qos late | grep -c '"name": "late"'
  1
