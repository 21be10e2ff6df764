A centre's whole job_submit.lua runs unchanged.

  $ sacctmgr -i add qos interactive >/dev/null; sacctmgr -i add account lab,alumni qos=normal,interactive >/dev/null
  $ sacctmgr -i add user games account=lab,alumni defaultaccount=lab >/dev/null
  $ submit() { as-user games sbatch --parsable -H "$@"; }
  $ show() { scontrol show job "$(submit "${@:2}" --wrap true)" | grep -oE "\b($1)=[^ ]*" | sort | xargs; }

It routes by GPUs and by time, and fills in what was left out.

  $ show 'Partition|MinMemoryCPU|AdminComment'
  AdminComment=user=games,gpus=0 MinMemoryCPU=500M Partition=debug
  $ show 'Partition|MinMemoryNode|MailUser' -t 2:00:00 --mem=1G --mail-type=END
  MailUser=games@example.org MinMemoryNode=1G Partition=long
  $ for gpus in --gres=gpu --gres=gpu:a100:2 -G2 '-n1 --gpus-per-task=2'; do show 'Partition|AdminComment' $gpus; done
  AdminComment=user=games,gpus=1 Partition=gpu
  AdminComment=user=games,gpus=2 Partition=gpu
  AdminComment=user=games,gpus=2 Partition=gpu
  AdminComment=user=games,gpus=2 Partition=gpu

It rewrites memory, throttles and constraints.

  $ show 'MinMemoryCPU|CPUs/Task|NumCPUs' --mem-per-cpu=5000
  sbatch: raised to 3 CPUs of 1666 MiB
  CPUs/Task=3 MinMemoryCPU=1666M NumCPUs=3
  $ show ArrayTaskId -a 1-9
  ArrayTaskId=1-9%2
  $ show 'Features|OverSubscribe' -N2; show Features -N2 -C 'intel|amd'
  Features=[intel|amd] OverSubscribe=NO
  Features=(intel|amd)&ib

It reads the script, and tells a batch job from an interactive one.

  $ as-user games sbatch -Q -W -o out --wrap ': module load matlab; echo $SITE_SCRATCH; squeue -h -j $SLURM_JOB_ID -o %W'; cat out
  /scratch/games
  matlab:1
  $ as-user games srun -Q sh -c 'squeue -h -j $SLURM_JOB_ID -o "%q %l"'
  interactive 20:00

It refuses in its own words, and then in Slurm's.

  $ submit -A alumni --wrap true
  sbatch: error: games may not charge alumni
  sbatch: error: Batch job submission failed: Invalid account or account/partition combination specified
  [1]
  $ submit -p debug,gpu --wrap true 2>&1 | head -1; submit -G1 -n3 -c2 --wrap true 2>&1 | head -1
  sbatch: error: the gpu partition is for GPUs
  sbatch: error: 6 CPUs are too many for 1 GPUs
  $ as-user games scontrol update job=1 partition=long 2>&1 | grep -o 'job 1 stays in debug'
  job 1 stays in debug
  $ as-user games scontrol update job=1 name=kept; scontrol update job=1 partition=long; squeue -h -j 1 -o '%j %P'
  kept long

Nothing that it set was passed over.

  $ drover doctor | grep -c job_submit
  0
  [1]
