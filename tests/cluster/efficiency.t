A job asks for four CPUs and 2G. It holds 200M, and spends a second of one CPU.

  $ cat >work.py <<'END'
  > import os, time
  > held = b"x" * (200 << 20)
  > while time.process_time() < 1: pass
  > while not os.path.exists("go"): time.sleep(0.1)
  > END
  $ figure() { drover efficiency --json "${@:2}" | python3 -c "import json, sys; it = json.load(sys.stdin)['groups'][0]; print($1)"; }
  $ export -f figure; sbatch -Q --hold -J work -c4 --mem=2G -t 20 --wrap 'python3 work.py'; seff 1 | tail -4
  State: PENDING
  Nodes: 1
  Cores per node: 4
  Efficiency not available for jobs in the PENDING state.

While it runs, its node's samples tell.

  $ scontrol release 1; await True bash -c "figure 'it[\"peak_memory_kib\"] > 200 << 10 and it[\"cpu_s\"] > 0.5' 1"
  $ seff 1 | tail -1
  WARNING: Efficiency statistics may be misleading for RUNNING jobs.

seff has Slurm's layout, and nothing else.

  $ touch go; await '' squeue -h; seff 1
  Job ID: 1
  Cluster: lab
  User/Group: */* (glob)
  State: COMPLETED (exit code 0)
  Nodes: 1
  Cores per node: 4
  CPU Utilized: 00:00:0[1-9] (re)
  CPU Efficiency: \d+\.\d\d% of 00:0\d:\d\d core-walltime (re)
  Job Wall-clock time: 00:0\d:\d\d (re)
  Memory Utilized: 2\d\d\.\d\d MB (re)
  Memory Efficiency: (9|1\d)\.\d\d% of 2\.00 GB \(2\.00 GB/node\) (re)
  $ seff 99
  Job not found.
  [2]

drover efficiency adds the lines that would have fitted, and sbatch takes them.

  $ drover efficiency 1 | tee report
  Job 1 (work) of *: COMPLETED (glob)
  
          ASKED FOR    USED
  CPUs    4            [01]\.\d on average +\d+% (re)
  Memory  2\.0G         2\d\dM at its peak +\d+% (re)
  Time    00:20:00     00:0\d:\d\d +\d+% (re)
  
  These would have fitted:
  #SBATCH --cpus-per-task=[12] (re)
  #SBATCH --mem=[23]\d0M (re)
  #SBATCH --time=00:0\d:00 (re)
  $ { echo '#!/bin/sh'; grep '^#SBATCH' report; } >fitted.sh; sbatch -QW fitted.sh

An array is added up, and a user's jobs are grouped by name, the most wasteful first.

  $ sbatch -QW -J tasks -a 1-3 --mem-per-cpu=1G --wrap 'test $SLURM_ARRAY_TASK_ID != 2'; drover efficiency 3 | grep -e Job -e mem
  Job 3 (tasks) of *: 2 COMPLETED, 1 FAILED (glob)
  #SBATCH --mem-per-cpu=100M
  $ seff 3_2 | sed -n '2p; 5p'
  Array Job ID: 3_2
  State: FAILED (exit code 1)
  $ drover efficiency | awk 'NR == 1 { print $2, $3, $4 } NR > 3 { print $1, $2 }' | sort
  fitted.sh 1
  has finished 5
  tasks 3
  work 1
  $ drover efficiency -u games | cut -d' ' -f1-4; drover efficiency -u no-such-user
  games has finished 0
  drover: error: there is no user "no-such-user"
  [1]

Each component of a heterogeneous job goes by its own name.

  $ id=$(printf '#!/bin/sh\n' | sbatch --parsable --hold -J first : -J second)
  $ drover efficiency --json "$id" | grep '"name"' | xargs
  name: first, name: second,
