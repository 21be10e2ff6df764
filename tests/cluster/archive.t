Old jobs move to an archive while the cluster runs, and can be loaded again.

  $ sbatch -Q --wait -a 1-3 --wrap 'srun true'; sbatch -Q -H --wrap true
  $ sacct -nP -j 1,4 -o jobid,state,start >before; wc -l <before
  10
  $ as-user games sacctmgr archive dump purgejobafter=0hours jobs 2>&1 | grep -o 'Access/permission denied'
  Access/permission denied
  $ sleep 3; sacctmgr archive dump purgejobafter=0hours jobs
  3 jobs purged, and archived in */archive/lab_job_archive_* (glob)
  $ sacct -nP -j 1,4 -o jobid
  4

Loading twice adds nothing more.

  $ for i in 1 2; do sacctmgr archive load file="$(echo archive/*)"; done
  3 jobs loaded
  0 jobs loaded
  $ sacct -nP -j 1,4 -o jobid,state,start | diff before -
  $ sacctmgr archive load file=before 2>&1 | grep -o 'Problem loading archive file'
  Problem loading archive file
