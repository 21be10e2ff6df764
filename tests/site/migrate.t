A site moves from one lab to another, as root. The old one is Slurm with OLD_SYSTEM=slurm, and otherwise a Drover that
stands in for it.

  $ system=${OLD_SYSTEM:-drover}; trap '"$TESTDIR/../lab/lab" down old >/dev/null 2>&1' EXIT
  $ "$TESTDIR/../lab/lab" up $system old "$TESTDIR/migrate.conf" >/dev/null
  $ await() { (. "$(type -P await)" "$@"); }
  $ old() { (. old/env; "$@"); }
  $ migrate() { drover migrate --slurm-bin "$(dirname "$(old which sacct)")" --slurm-conf "$WORK/old/slurm.conf" "$@"; }
  $ same() { diff <(old "$@") <("$@") && "$@" | wc -l; }
  $ submit() { old as-user "$1" sbatch --parsable "${@:2}"; }
  $ unfinished() { old sacct -anPX -j $(seq -s, 20) -o state | grep -cE 'PENDING|RUNNING'; true; }

It has accounts with limits, and a history with steps, awkward text, an array, components and a requeue.

  $ manage() { old sacctmgr -i "$@" >/dev/null; }
  $ manage add qos high Priority=100 MaxWall=2:00:00 MaxTRESPU=cpu=16,gres/gpu=2 GrpTRES=mem=153600 Flags=DenyOnLimit
  $ manage modify qos high set UsageFactor=2 Description='fast | lane' GraceTime=60 Preempt=normal PreemptMode=requeue
  $ manage add account science Fairshare=60 GrpTRES=cpu=512,mem=100864 Description=science Organization=uni
  $ manage add account chem Parent=science GrpTRESMins=cpu=100000 MaxWall=20 Priority=5 MinPrioThresh=3
  $ manage modify account chem set QOS+=high
  $ manage add user games,daemon,nobody Account=chem
  $ manage add user games Account=science Partition=long MaxJobs=3 Fairshare=parent MinPrioThresh=4
  $ manage modify user daemon set AdminLevel=Operator DefaultQOS=high
  $ manage add coordinator Account=chem Names=games
  $ submit games -J 'a|b' --comment=$'two|\nlines' -N2 -n4 --wrap 'srun sleep 1; srun -N1 -n1 -J last false'
  1
  $ submit daemon -p gpu --gres=gpu:a100:1 --mem=1G -L matlab -C amd -t 5 --wrap 'sleep 1; exit 3'
  2
  $ submit nobody -t 5 --wrap 'sleep 2'
  3
  $ submit root -n1 : -n2 --wrap 'srun true : true'
  4
  $ submit games -H -t 5 --wrap true; old scancel 6
  6
  $ submit games -a 1-3 --wrap true
  7
  $ await 0 unfinished
  $ again=$(submit root --wrap '[ -n "$SLURM_RESTART_COUNT" ] || { sleep 1; echo begun >begun; exec sleep 60; }')
  $ await begun cat begun; old scontrol requeuehold $again; await PENDING old squeue -hj $again -o %T
  $ old scontrol update job=$again starttime=now; old scontrol release $again
  $ await 0 unfinished; await '' old squeue -h
  $ await '' manage delete user nobody

It also has reservations, and jobs that wait.

  $ old scontrol create reservation=maint start=now+2days duration=60 nodes=n[1-2] users=root flags=maint,weekly
  Reservation created: maint
  $ old scontrol create reservation=cores start=now+3days duration=60 nodes=n3 corecnt=2 accounts=chem licenses=matlab:1
  Reservation created: cores
  $ old scontrol update partitionname=debug state=down
  $ printf '#!/bin/sh\n#SBATCH -c 2 --mem-per-cpu=50 --open-mode=append\n%s\n' \
  >   'echo $(id -un) "$FOO" $1 $SLURM_CPUS_PER_TASK $SLURM_JOB_NUM_NODES $SLURM_ARRAY_TASK_COUNT' >job.sh
  $ FOO=$'x\ny' submit games -J $'b UserId=root(0)' -o 'out %j' -t 7 -N2 --comment 'c d=e' job.sh one
  11
  $ submit games -a 1-5:2%2 -d afterok:11 -o 'task%a' job.sh
  12
  $ submit games -H -p gpu --gpus=1 --exclusive -C amd job.sh
  13
  $ submit root -n1 -t 5 : -n2 -t 5 job.sh
  14
  $ await 5 unfinished

A dry run changes nothing, and only root may migrate.

  $ migrate --dry-run | grep new,
  qos:          1 new, 1 here already
  accounts:     2 new, 0 here already
  users:        2 new, 1 here already
  $ sacctmgr -nP show account format=account
  root
  $ as-user games drover migrate --slurm-bin "$(dirname "$(old which sacct)")" --slurm-conf old/slurm.conf 2>&1 | grep -o 'only root'
  only root
  $ drover migrate --slurm-bin /nowhere
  drover: error: Slurm does not answer; *: cannot run /nowhere/scontrol: * (glob)
  [1]

Afterwards both say the same, and the old cluster is as it was.

  $ state() { old squeue -ho '%i %T'; old sacctmgr -nP show transaction; }; state >before
  $ migrate | grep new,
  qos:          1 new, 1 here already
  accounts:     2 new, 0 here already
  users:        2 new, 1 here already
  ended jobs:   11 new, 0 here already
  reservations: 2 new, 0 here already
  waiting jobs: 4 new, 0 here already
  $ state | diff before -
  $ same sacctmgr -nP show assoc format=account,user,partition,parentname,share,priority,grptres,grptresmins,maxjobs,maxwall,qos,defaultqos,minpriothresh
  7
  $ same sacctmgr -nP show qos format=name,description,priority,gracetime,preempt,preemptmode,flags,usagefactor,grptres,maxwall,maxtrespu
  2
  $ same sacctmgr -nP show user withcoord format=user,defaultaccount,adminlevel,coordinators
  3
  $ same sacctmgr -nP show account format=account,description,organization
  3
  $ ended() { sacct -anPD -S now-1days -E now+1days -s CD,F,RQ --delimiter=@ -o "$1" | sort; }
  $ same ended jobid,jobidraw,jobname,user,group,account,qos,partition,state,exitcode,submit,eligible,start,end,elapsed,timelimit
  23
  $ same ended jobid,nodelist,nnodes,ncpus,ntasks,reqtres,alloctres,maxrss,comment,constraints,workdir,submitline
  25
  $ same sacct -nP -j 6 -o jobid,user,state,end,nodelist
  1
  $ shares() { sshare -anP -o account,user,rawshares,normshares,rawusage | sed 's/^ *//' | sort; }
  $ AWAIT_S=90 await 7 eval 'migrate >/dev/null; same shares'
  $ same sshare -nPU -u games -A science -o rawshares,levelfs
  1
  $ same eval 'scontrol -o show reservation | grep -oE "(ReservationName|StartTime|EndTime|Nodes|CoreCnt|Flags|Users|Accounts|Licenses)=[^ ]*"'
  18
  $ same eval 'squeue -rho "%i|%u|%a|%q|%P|%j|%k|%l|%b|%f|%V|%Z" | sort'
  7
  $ squeue -ho %r | sort -u
  JobHeldUser

sacctmgr loads the old cluster's own dump too.

  $ old sacctmgr dump lab file=dump >/dev/null 2>&1; sacctmgr -i load dump
  For cluster lab
   Nothing new added.
  $ sacctmgr -i delete user games account=science >/dev/null; sacctmgr -i modify account chem set maxwall=-1 >/dev/null
  $ sacctmgr -i load dump >/dev/null; same sacctmgr -nP show assoc format=account,user,partition,share,grptres,maxjobs,maxwall,qos
  7

A second run adds only what is new. A job that has ended there takes the place of its copy, and a change is followed
even if no further job could be submitted.

  $ old scancel 14; old scontrol update job=13 licenses=matlab:1; manage add user nobody Account=science
  $ submit games -p long -t 5 --wrap true; await 3 unfinished
  16
  $ old scontrol update job=12_3 timelimit=4; manage modify account chem set MaxSubmitJobs=2
  $ migrate --json --spare-ids 100 | python3 -c 'import json, sys
  > report = json.load(sys.stdin)
  > print(*(report[key]["new"] for key in ("users", "ended_jobs", "reservations", "waiting_jobs")), report["failures"])'
  1 3 0 3 []
  $ sacct -nPX -j 14 -o jobid,state; squeue -hrj 12,13 -o '%i %l %W' | sort
  14+0|CANCELLED by 0
  14+1|CANCELLED by 0
  12_1 20:00 (null)
  12_3 4:00 (null)
  12_5 20:00 (null)
  13 20:00 matlab:1

Job ids go on, and the jobs run as their users when they are released. What was held there stays held.

  $ sbatch --parsable -o /dev/null --wrap true
  118
  $ echo first >'out 11'; chown games 'out 11'; drover migrate --release
  3 jobs released.
  $ await '13 JobHeldUser' squeue -ho '%i %r'; cat 'out 11' task5
  first
  games x
  y one 2 2
  games  2 1 3
  $ migrate | grep jobs:
  ended jobs:   0 new, 14 here already
  waiting jobs: 0 new, 4 here already

Two copies wait here while their jobs run there. One is cancelled, and gets its record all the same. The record of the
other is out of a run's reach, and it is not released.

  $ for name in a b; do submit root -p long -J $name --begin now+1hour -o /dev/null --wrap true; done; await 2 eval 'old sacct -nX -j 18,19 | wc -l'
  18
  19
  $ migrate >/dev/null; scancel 18; old scontrol update job=18,19 starttime=now
  $ await $'COMPLETED\nCOMPLETED' old sacct -nPX -j 18,19 -o state
  $ migrate --since now+1hour | grep -c 'leaves it held: 19'; drover migrate --release
  1
  0 jobs released.
  $ migrate >/dev/null; sacct -nPX -j 18,19 -o jobid,state
  18|COMPLETED
  19|COMPLETED
