Jobs are held to their CPUs, memory and devices. This needs root, and runs under either version of cgroups.

  $ own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
  $ if [ -n "$own" ]; then memory=/sys/fs/cgroup/memory$own
  > elif [ ! -e /sys/fs/cgroup/cgroup.type ] && grep -qs 0::/$ /proc/self/cgroup; then memory=/sys/fs/cgroup; fi
  $ [ -w "${memory:-/none}" ] && [ "$(nproc)" -ge 2 ] || exit 80

The private cluster asks for all of it. Two files stand for GPUs.

  $ export DROVER_DIR=$PWD/cluster; unset SLURM_CONF; trap 'scancel -u root; drover down' EXIT
  $ up() { drover up >/dev/null 2>&1; eval "$(drover env)"; await "$1" sinfo -ho %T; }
  $ up idle; drover down >/dev/null
  $ mknod gpu0 c 1 7; mknod gpu1 c 1 8
  $ sed -i '/^NodeName/{s/ Gres=.*//; s/$/ Gres=gpu:2/}' "$SLURM_CONF"
  $ echo "Name=gpu File=$PWD/gpu[0-1]" >"${SLURM_CONF%/*}/gres.conf"
  $ up idle; drover doctor | grep -i cgroup
  [1]
  $ hold='until [ -e go ]; do sleep 0.2; done'
  $ state() { sacct -nPX -j "$1" -o state,exitcode; }; export -f state

Job 1 is the neighbour of those that follow. It has one CPU, which it cannot leave, and the first GPU.

  $ cat >look <<'END'
  > #!/bin/sh
  > taskset -p ffffffff $$ >/dev/null
  > grep Cpus_allowed_list /proc/self/status | cut -f2 >cpus.$SLURM_JOB_ID
  > for gpu in gpu0 gpu1; do head -c1 $gpu >/dev/null 2>&1 && echo -n "$gpu "; done
  > echo "as '$CUDA_VISIBLE_DEVICES'"
  > END
  $ chmod +x look
  $ sbatch -Q --mem=60 --gpus=1 --wrap "./look; grep -E ':(memory)?:' /proc/self/cgroup >cgroup; $hold"
  $ await yes sh -c 'test -s cgroup && echo yes'; cat slurm-1.out
  gpu0 as '0'
  $ tree=$memory/$(grep -o -m1 'drover\.[^/]*' cgroup); ls -d "$tree"/job_*/step_* | sed 's/.*job_/job_/'
  job_1/step_batch

A driver counts only the GPUs that it can open, so the second one is also number 0.

  $ sbatch -QW --mem=60 --gpus=1 --wrap ./look; sbatch -QW --mem=60 --wrap ./look; cat slurm-[23].out
  gpu1 as '0'
  as ''
  $ sort -u cpus.1 cpus.2 | grep -cx '[0-9]*'
  2

A job that takes more memory than it has is told so, even if its script goes on. Its neighbour is unharmed.

  $ sbatch -QW --mem=50 --wrap 'dd if=/dev/zero of=/dev/null bs=200M count=1; true'
  [1]
  $ state 4; state 1
  OUT_OF_MEMORY|0:125
  RUNNING|0:0
  $ grep -o 'error: Detected.*' slurm-4.out
  error: Detected 1 oom_kill event in StepId=4.batch. Some of the step tasks have been OOM Killed.
  $ drover why 4 | grep '^Step.*had used'
  Step 4.batch had used (4[5-9]|50)M of its 50M when 1 process was killed. Ask for more with --mem or --mem-per-cpu. (re)

The peak is that of all processes together, however short the job.

  $ mib() { sacct -nP -j "$1" -o "$2" --units=M | cut -d. -f1 | tr -d M; }
  $ hog='dd if=/dev/zero bs=30M count=1 2>/dev/null'
  $ sbatch -QW --mem=100 --wrap "$hog | { head -c1; $hog | head -c1; } >/dev/null"; mib 5.batch maxrss
  6[0-5] (re)

Whatever a job leaves is killed, even when its supervisor and the supervisor's parent are killed first.

  $ sbatch -Q --no-requeue --mem=60 --wrap "setsid env -i sh -c '(sleep 600 & echo \$! >stray)'; echo \$PPID >supervisor; $hold"
  $ await yes sh -c 'test -s supervisor && echo yes'; read -r stray <stray; read -r supervisor <supervisor
  $ node=$(sinfo -ho %N); zygote=$(awk '/^PPid/ { print $2 }' "/proc/$supervisor/status")
  $ crash "$node"; kill -9 "$zygote" "$supervisor"; drover up >/dev/null 2>&1 || :
  $ await '' sh -c "cat /proc/$stray/cmdline 2>/dev/null | tr -d '\\0'"
  $ await '' squeue -h -j 6; state 1
  RUNNING|0:0
  $ touch go; await '' squeue -h; scontrol update nodename="$node" state=resume 2>/dev/null || :

A job's steps share its memory, and each has its own part of its CPUs and devices.

  $ sbatch -QW -o steps -n2 --mem=100 --gpus=2 --wrap "
  >   srun -n1 --exact --gpus=1 ./look
  >   srun -n1 --exact --mem=40 dd if=/dev/zero of=/dev/null bs=60M count=1
  >   dd if=/dev/zero bs=60M count=1 2>/dev/null | { head -c1 >/dev/null; srun -n1 dd if=/dev/zero of=/dev/null bs=70M count=1; }"
  [1]
  $ head -1 steps; grep -cx '[0-9]*' cpus.7
  gpu0 as '0'
  1
  $ sacct -nP -j 7 -o jobid,state | grep "^7\.[01]"
  7.0|COMPLETED
  7.1|OUT_OF_MEMORY
  $ sacct -nP -j 7 -o jobid,state | grep -E "^7\.(batch|2)" | grep -m1 -o OUT_OF_MEMORY
  OUT_OF_MEMORY

No cgroup is left, of the jobs or of the node.

  $ ls "$tree" | grep job_
  [1]
  $ trap - EXIT; drover down >/dev/null; find /sys/fs/cgroup -name "${tree##*/}" 2>/dev/null || :
