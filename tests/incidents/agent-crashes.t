Agents are killed again and again while short tasks stream through them. Each task runs once, and keeps its exit code.

  $ sbatch -Q -a 1-1000 -o /dev/null --wrap 'echo $SLURM_ARRAY_TASK_ID >>ran; sleep 0.05; exit 3'
  $ for round in $(seq 8); do crash n1; crash n2; drover up >up.log 2>&1 || cat up.log; done
  $ AWAIT_S=90 await '' squeue -h
  $ sort -n ran | diff - <(seq 1000)
  $ sacct -nPX -j 1 -o state,exitcode | sort | uniq -c
     1000 FAILED|3:0
