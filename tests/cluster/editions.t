An edition is chosen by the script, the environment, the partition or the site, in that order.

  $ printf '#!/bin/sh\n#SBATCH -p whole -N1\nsrun -n1 printenv SLURM_CPUS_ON_NODE\nsrun -n1 true\n' >launcher.sh
  $ sed '1a #DROVER edition=21.08' launcher.sh >pinned.sh
  $ run() { local user=$1; shift; as-user $user "$@" && cat out; rm -f out; }
  $ scontrol update PartitionName=whole Edition=20.11.0
  $ run games sbatch -Q --wait -o out launcher.sh
  1
  $ run games env DROVER_EDITION=22.05 sbatch -Q --wait -o out launcher.sh
  8
  $ run games env DROVER_EDITION=20.11.0 sbatch -Q --wait -o out pinned.sh
  8
  $ scontrol update PartitionName=whole Edition=NONE
  $ DROVER_EDITION=20.11.0 srun -p whole printenv SLURM_CPUS_ON_NODE
  1

A name that is no edition is refused, with those that are.

  $ DROVER_EDITION=20.11 sbatch launcher.sh 2>&1 | grep -o 'DROVER_EDITION: "20.11" is not an edition; use one of 20.02, 20.11.0'
  DROVER_EDITION: "20.11" is not an edition; use one of 20.02, 20.11.0
  $ drover editions | grep -c '^2'
  6

With NextEdition, a job that it would change is told once, and no other job at all.

  $ echo NextEdition=20.11.0 >>"$SLURM_CONF"; scontrol reconfigure
  $ run news sbatch -Q --wait -o out launcher.sh
  srun: note: the cluster will move to edition 20.11.0, under which a step of this job gets 1 CPU and 100M for 1 task on 1 node instead of 8 CPUs and 800M for 1 task on 1 node; see `drover editions report --to 20.11.0`
  8
  $ run games sbatch -Q --wait -o out pinned.sh
  8
  $ srun -n2 true

The report outlasts the controller. It leaves out scripts that a new default would not touch, and other users'.

  $ crash controller; drover up >/dev/null
  $ drover editions report --to 20.11.0 2>/dev/null
  */launcher.sh (glob)
    user       news
    last run   * as job 5, under edition 26.05 (glob)
    step       srun -n1 printenv SLURM_CPUS_ON_NODE (job 5)
      got        8 CPUs and 800M for 1 task on 1 node
      would get  1 CPU and 100M for 1 task on 1 node
      to keep it add --whole, which gives the same under both
  $ as-user games drover editions report --to 20.11.0 --all | grep -E -o '[a-z]*\.sh|news|games' | xargs
  launcher.sh games pinned.sh games

A script that follows the advice is no longer listed, and gets the same under both.

  $ sed -i 's/srun /srun --whole /' launcher.sh
  $ run news sbatch -Q --wait -o out launcher.sh
  8
  $ drover editions report --to 20.11.0 2>/dev/null
  $ run news env DROVER_EDITION=20.11.0 sbatch -Q --wait -o out launcher.sh
  8

Steps that ran side by side are found too.

  $ echo Edition=20.02 >>"$SLURM_CONF"; scontrol reconfigure
  $ printf '#!/bin/sh\nsrun sh -c "touch up; await done ls done" & await up ls up; srun touch done; wait\n' >pair.sh
  $ sbatch -Q --wait -n2 pair.sh
  $ drover editions report --to 26.05 2>/dev/null | tail -n2
      would get  a wait for other steps
      to keep it add --overlap, which gives the same under both
