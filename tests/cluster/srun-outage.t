Steps outlast the controller's absence. The first is granted, but its node has not heard so when the controller dies.

  $ kill -STOP $(cat "$DROVER_DIR/run/n3.pid")
  $ srun -w n3 echo granted >granted 2>err & granted=$!
  $ await 1.0 squeue -hs -o %i; began=$SECONDS
  $ sbatch -Q -w n1 -o asked --wrap 'echo began; until [ -e go ]; do sleep 0.1; done; srun echo asked'; await began cat asked
  $ crash controller; crash n3; drover agent --node n3 >agent.log 2>&1 & agent=$!
  $ await 1 grep -c 'waiting to launch the step: n3 has not been given the step' err

The second is asked for meanwhile, by a running job, and is not given the 30 s of other commands.

  $ touch go; await 'up to 86400s' grep -o 'up to .*s$' asked

One that would rather not wait is.

  $ SLURM_JOB_ID=2 srun --immediate true 2>hasty & hasty=$!
  $ await 'up to 30s' grep -o 'up to .*s$' hasty; kill $hasty; wait $hasty 2>/dev/null; true

A node that said nothing would have been given up by now.

  $ while ((SECONDS < began + 11)); do sleep 0.2; done
  $ drover up >/dev/null 2>&1; wait $granted; cat granted
  granted
  $ await asked tail -n1 asked; await '' squeue -h; kill $agent; wait $agent
