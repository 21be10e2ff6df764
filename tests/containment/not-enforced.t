Without root or a delegated cgroup, jobs still run, on their own CPUs, and doctor says what is not enforced.

  $ cat >session <<'END'
  > export DROVER_DIR=$PWD/cluster; unset SLURM_CONF; trap 'drover down >/dev/null' EXIT
  > drover up >/dev/null; eval "$(drover env)"
  > sbatch -QW -o out --wrap 'nproc; sleep 600 & echo $! >stray'; cat out; ls "/proc/$(cat stray)" 2>/dev/null
  > await 'Memory limits are not enforced' sh -c "drover doctor | grep -o 'Memory limits are not enforced'"
  > drover doctor >/dev/null
  > END
  $ as-user nobody bash session
  1
