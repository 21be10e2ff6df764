A script's HOSTNAME is the name of its node.

  $ sbatch -Q --wait -w n2 -o out --wrap 'printenv HOSTNAME'; cat out
  n2

A task that was renamed has a line of its own in squeue.

  $ sbatch -Q --hold -J old --array=1-4 --wrap true; scontrol update job=2_2 name=new
  $ squeue -h -o '%j %i' | sort
  new 2_2
  old 2_[1,3-4]
