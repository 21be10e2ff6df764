GPUs are found through NVML. A stand-in takes the place of Nvidia's library.

  $ cc -D_GNU_SOURCE -shared -fPIC -o libnvidia-ml.so.1 "$TESTDIR/nvml.c"
  $ export LD_LIBRARY_PATH=$PWD DROVER_DIR=$PWD/cluster; unset SLURM_CONF; trap 'drover down >/dev/null' EXIT

The private cluster declares those that answer, with their types, files and cores.

  $ drover up >/dev/null; eval "$(drover env)"; gres=${SLURM_CONF%/*}/gres.conf
  $ grep -o 'Name=gpu.*' "$gres"
  Name=gpu Type=nvidia_a100-sxm4-80gb File=/dev/nvidia2 Cores=0
  Name=gpu Type=nvidia_l4 File=/dev/nvidia0

With AutoDetect, a part of the name will do as a type. A job sees its GPU under the driver's number.

  $ declare_gpus() { drover down >/dev/null; sed -i "s/ Gres=.*/ Gres=$1/" "$SLURM_CONF"; drover up >/dev/null 2>&1; }
  $ echo AutoDetect=nvml >"$gres"; declare_gpus gpu:l4:1,gpu:a100:1
  $ sinfo -ho '%T %G'
  idle gpu:l4:1,gpu:a100:1* (glob)
  $ for type in a100 l4; do sbatch -QW -o out --gpus=$type:1 --wrap 'echo $CUDA_VISIBLE_DEVICES'; cat out; done
  0
  1

A job's samples have the use of its own GPU.

  $ echo JobAcctGatherFrequency=1 >>"$SLURM_CONF"; scontrol reconfigure
  $ id=$(sbatch --parsable --gpus=a100:1 --wrap 'sleep 300')
  $ await '"busy_gpus": 0.75' sh -c "drover efficiency --json $id | grep -o '\"busy_gpus[^,]*'"

So do sstat, and sacct afterwards. A step without a GPU has no such figures.

  $ used() { "$@" -nPo tresusageintot | grep -o 'gres/gpumem.*gpuutil=[0-9]*'; }; export -f used
  $ await gres/gpumem=1G,gres/gpuutil=75 bash -c "used sstat -j $id.batch"
  $ srun --jobid=$id --gres=none sleep 2; scancel $id; await '' squeue -hj $id
  $ used sacct -j $id
  gres/gpumem=1G,gres/gpuutil=75

An array's efficiency comes from what was stored. Tasks share their step's figures.

  $ id=$(sbatch --parsable --array=1-2 --gpus=a100:1 --wrap 'until [ -e go ]; do sleep 0.1; done')
  $ await gres/gpumem=1G,gres/gpuutil=75 bash -c "used sstat -j ${id}_1.batch"; touch go; drover wait $id >/dev/null
  $ drover efficiency $id | grep -c '^GPUs .* on average'
  1
  $ srun -Q -O -n3 --gpus=l4:1 sleep 300 2>/dev/null & await 1 sh -c 'squeue -hs | wc -l'; id=$(squeue -ho %i)
  $ await gres/gpumem=500M,gres/gpuutil=0 bash -c "used sstat -j $id.0"; scancel $id; wait

A node with fewer than it declares takes no work.

  $ declare_gpus gpu:3; sinfo -ho '%T %E'
  inval* gres/gpu count reported lower than configured (2 < 3) (glob)
