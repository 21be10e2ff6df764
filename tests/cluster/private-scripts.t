A job's script and environment are for its owner and root.

  $ printf '#!/bin/sh\n# swordfish\ntouch began; sleep 300\n' | as-user games env SECRET=swordfish sbatch -Q
  $ await began ls began
  $ as-user games scontrol write batch_script 1 - | grep -c swordfish
  1
  $ scontrol write batch_script 1 - | grep -c swordfish
  1

Another user gets them from no command, and from no file of the cluster.

  $ as-user news scontrol write batch_script 1 - 2>&1 | grep -oE 'swordfish|Access/permission denied'
  Access/permission denied
  $ as-user news sh -c 'sacct -j 1 --batch-script; sacct -j 1 --env-vars; scontrol -d show job 1; squeue --json' 2>&1 | grep swordfish
  [1]
  $ grep -rlq swordfish "$DROVER_DIR"
  $ as-user news grep -rls swordfish "$DROVER_DIR"
  [2]

Nor can they end the job, or invite a machine.

  $ as-user news scancel 1 2>/dev/null; squeue -h -j 1 -o %t
  R
  $ as-user news drover invite 2>&1 | grep -o 'only root or SlurmUser'
  only root or SlurmUser
