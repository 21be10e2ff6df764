A node whose agent is away for longer than SlurmdTimeout is lost, and its job is requeued.

  $ job='echo $SLURMD_NODENAME $$ >>ran; until [ -e go ]; do sleep 0.1; done'
  $ sbatch -Q -p long --wrap "$job"; await yes sh -c 'test -s ran && echo yes'
  $ read -r node old <ran; crash "$node"
  $ await 2 sh -c 'cut -d" " -f1 ran | sort -u | wc -l'
  $ sinfo -h -N -p long -n "$node" -o %T
  down*
  $ drover doctor >findings
  [1]
  $ grep -qw "$node" findings

When the node returns, what it still ran of that job is ended, and it takes work again.

  $ drover up >/dev/null
  $ await '' sh -c "ps -o args= -p $old | grep -v defunct"
  $ await idle sinfo -h -N -p long -n "$node" -o %T
  $ touch go; await 'NODE_FAIL COMPLETED' sh -c 'sacct -nPXD -j 1 -o state | xargs'
