drover why says what a job waits for.

  $ says() { drover why "$1" >why; for word in "${@:2}"; do grep -qiF -- "$word" why || cat why; done; }
  $ sbatch -Q --hold --wrap true; says 1 held 'scontrol release 1'
  $ sbatch -Q --dependency=afterok:1 --wrap true; says 2 'job 1'
  $ sbatch -Q -w n1 --exclusive --wrap 'sleep 300'; await R squeue -h -j 3 -o %t
  $ sbatch -Q -w n1 --wrap true; says 4 "job 3" CPU

It says what a job died of, though the job could leave no word of its own.

  $ touch plain; sbatch -Q --wait -o plain/out --wrap true
  [1]
  $ says 5 "$PWD/plain" 'not a directory'
  $ printf '#!/no/such/shell\ntrue\n' >orphan.sh; sbatch -Q --wait orphan.sh || echo failed
  failed
  $ says 6 /no/such/shell interpreter

A job that never was is an error.

  $ drover why 999 2>&1 | grep -o 'Invalid job id specified'
  Invalid job id specified
  $ drover why soon 2>/dev/null
  [2]
