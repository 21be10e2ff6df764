`scontrol show assoc_mgr` gives each limit, with what is in use under it in brackets.

  $ sacctmgr -Qi add account chem grptres=cpu=4; sacctmgr -Qi add user games account=chem maxjobs=1
  $ sacctmgr -Qi modify qos normal set maxtrespu=cpu=6
  $ for i in 1 2; do as-user games sbatch -Q -o /dev/null -c3 --wrap 'sleep 300'; done
  $ scontrol -o show assoc_mgr flags=assoc accounts=chem | grep -oE '(UserName|MaxJobs|GrpSubmitJobs)=[^ ]*|GrpTRES=[^,]*' | xargs -n4
  UserName= GrpSubmitJobs=N(2) GrpTRES=cpu=4(3) MaxJobs=
  UserName=games(5) GrpSubmitJobs=N(2) GrpTRES=cpu=N(3) MaxJobs=1(1)
  $ scontrol show assoc_mgr flags=qos users=games | sed -n '/User Limits/,/MaxTRESPU/p' | cut -d, -f1
      User Limits
        games(5)
          MaxJobsPU=N(1) MaxJobsAccruePU=N(0) MaxSubmitJobsPU=N(2)
          MaxTRESPU=cpu=6(3)
  $ scontrol show assoc_mgr flags=nodes 2>&1 | head -1
  invalid entity: nodes for keyword:show assoc_mgr

sdiag counts a job that passed another.

  $ sbatch -Q -o /dev/null -N4 --exclusive --wrap true; sbatch -Q -o /dev/null -t1 --wait --wrap true
  $ sdiag | grep 'last slurm start' | xargs
  Total backfilled jobs (since last slurm start): 1
  $ sdiag --json | grep -c '"schedule_cycle_max": [1-9]'
  1

sreport reads commands from standard input.

  $ printf 'version\nexit\nnonsense\n' | sreport
  slurm * (glob)

A trigger can wait for idle nodes, and is not set twice.

  $ printf '#!/bin/sh\necho "$*" >>%s/fired\n' "$PWD" >note; chmod +x note
  $ strigger --set --node --idle --offset=1 --program="$PWD/note" --flags=perm
  $ strigger --set --node --idle --offset=1 --program="$PWD/note" --flags=perm 2>&1 | head -1
  slurm_set_trigger: Duplicate event trigger
  $ await n4 sh -c 'cat fired | xargs -n1 scontrol show hostnames | grep n4'
  $ xargs -n1 scontrol show hostnames <fired | grep -c "$(squeue -h -j 1 -o %N)"
  0
  [1]

A reservation of a partition follows its nodes.

  $ scontrol create reservation=all starttime=now+1day duration=5 users=games partition=gpu
  Reservation created: all
  $ scontrol update partitionname=gpu nodes=n[2-4]; scontrol -o show reservation all | grep -oE '(Nodes|Flags)=[^ ]*'
  Nodes=n[2-4]
  Flags=SPEC_NODES,PART_NODES
