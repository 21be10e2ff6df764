What workflow tools and sites' scripts rely on.

A step appends to its files if its job does, as submitit needs after a requeue. Its tasks share a port's number.

  $ test "$(id -u)" = 0 || exit 80
  $ echo first | tee own >task0; sbatch -QW --open-mode=append --wrap 'srun -o task%t echo again; srun -o own echo again'; cat task0 own
  first
  again
  first
  again
  $ srun -N2 printenv SLURM_SRUN_COMM_PORT | uniq | grep -cE '^[0-9]+$'
  1

Root submits for a user, who gets their own groups and no more rights.

  $ sbatch -QW --uid=games -o who --wrap id; id games | diff - who; stat -c %U who
  games
  $ sbatch -QW --uid=games --gid=daemon -o who --wrap 'id -gn'; cat who
  daemon
  $ for words in '--uid=games --nice=-5' --uid=nobody-at-all --gid=4294967295; do sbatch $words --wrap true 2>&1 | head -1; done
  sbatch: error: Batch job submission failed: Invalid --nice value
  sbatch: error: Batch job submission failed: Invalid user id
  sbatch: error: Batch job submission failed: Invalid user id
  $ as-user games sbatch --gid=0 --wrap true
  sbatch: error: Batch job submission failed: Invalid user id
  sbatch: only root may use --gid
  [1]

Listings.

  $ scontrol create reservation=r start=now+1hour duration=10 nodes=n4 users=root >/dev/null
  $ id=$(sbatch --parsable --reservation=r --wrap true); scontrol show job $id | grep '^ *Reservation'
     Reservation=r
  $ squeue -h -o %S -j "$(sbatch --parsable -b 2099-01-02T03:04 --wrap true)"
  2099-01-02T03:04:00
  $ sacct -nPX -j "1;lab,$id" --flags=schedmain -o jobid,flags
  1|SchedMain,StartReceived
  $ squeue -h -o %i -j "$id;lab"; squeue -h -j ''; sacct -PX -j 1 -o reserved,resvcpuraw | head -1
  [0-9]+ (re)
  Reserved|ResvCPURAW
  $ id=$(sbatch --parsable -H -a 1-3 --wrap true); scontrol update job=${id}_2 comment=apart
  $ for words in '' --array-unique; do squeue -h -j $id -S i -o %K $words; done
  1-3
  2
  1,3
  $ for option in cpu-bind mem-bind hint gres; do srun --$option=help | sed -n 1p; done
  CPU bind options:
  Memory bind options:
  Application hint options:
  Valid gres options are:
  $ scontrol show federation && scontrol setdebug info 2>&1 | cut -d: -f1-3
  scontrol: warning: this has no effect

A program is broadcast with its libraries.

  $ srun --bcast=copy --send-libs --bcast-exclude=NONE printenv LD_LIBRARY_PATH | grep -c "^$PWD/copy_libs"; ls copy_libs | grep '^libc\.'
  1
  libc.so.6
