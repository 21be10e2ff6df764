Without cgroups, a short job's peak of memory, its IO and its CPU time still come from the kernel.

  $ amount() { sacct -nP -j "$1" -o "$2" --units="$3" | cut -d. -f1 | tr -d "$3"; }
  $ sbatch -QW --wrap 'dd if=/dev/zero of=/dev/null bs=40M count=2'
  $ amount 1.batch maxrss M; amount 1.batch maxdiskread M; amount 1.batch maxdiskwrite M
  4[0-3] (re)
  80
  80
  $ sbatch -QW --wrap 'until read -r stat </proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -gt 100 ]; do :; done'
  $ sacct -nP -j 2.batch -o totalcpu
  00:01.* (glob)

Neither its supervisor's memory nor the jobs that it has served before are counted.

  $ sbatch -QW --wrap :; [ "$(amount 3.batch maxrss K)" -lt 1800 ]; amount 3.batch maxdiskread M
  0

Processes that are over the job's memory only together are found by sampling, and OverMemoryKill ends the job.

  $ hog='dd if=/dev/zero bs=30M count=1 | sleep 100'
  $ sbatch -QW --mem=50 --wrap "$hog & $hog"
  [1]
  $ sacct -nPX -j 4 -o state; drover why 4 | grep '^Step.*had used'
  OUT_OF_MEMORY
  Step 4.batch had used 6[0-5]M of its 50M .* (re)
