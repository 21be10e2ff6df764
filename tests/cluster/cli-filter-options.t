What cli_filter.lua and ~/.slurm/defaults can do to options.

  $ export HOME=$PWD

Options read as strings in Slurm's spellings, whether or not they are set.

  $ SHOW='type partition time mem hold ntasks ntasks-per-node exclusive' sbatch --wrap true 2>err | xargs; cat err
  type=sbatch partition=nil time=nil mem=200M hold=unset ntasks=1 ntasks-per-node=-2 exclusive=unset
  sbatch: error: cli_filter plugin terminated with error
  $ SHOW='type time mem gres exclusive label' srun -t 90 --mem=0 --gres=gpu:1 --exclusive -l true 2>/dev/null | xargs
  type=srun time=01:30:00 mem=0? gres=gres/gpu:1 exclusive=exclusive label=set
  $ RULE='print(slurm.json_cli_options(options))' srun -Q --comment='a "b"' true x
  {"argv":["true","x"],"comment":"a \"b\"","mem":"200M","quiet":"1"}

A default gives way to a directive, and to memory of another kind.

  $ printf '#!/bin/sh\n#SBATCH --mem-per-cpu=50 --comment=mine\n' >job.sh
  $ sbatch -Q -H -J a job.sh; squeue -h -n a -o '%m %k'
  50M mine

It can set a flag, replace an option and unset one.

  $ RULE='options.hold = "set"; options.mem = 600 / 2; options.comment = nil' sbatch -Q -J b job.sh
  $ squeue -h -n b -o '%m %k %r'
  300M (null) JobHeldUser

What cannot be set is reported, and the user's own value stands.

  $ RULE='options.time = "soon"; options.speed = 1; options["cpu-freq"] = "high"; options.pty = "set"' \
  >   sbatch -Q -H -J c -t 3 job.sh 2>&1 | cut -d: -f3,4; squeue -h -n c -o %l
   cli_filter.lua set time, which has no effect: Invalid --time specification
   cli_filter.lua set speed, which has no effect: there is no such option
   cli_filter.lua set cpu-freq, which has no effect: clock rates are left as the node has them
  3:00

It is told of each component, and of a step.

  $ TELL=1 sbatch -Q -H -J first : -J second job.sh
  sbatch: lua: first is 5, step 4294967294
  sbatch: lua: second is 6, step 4294967294
  $ TELL=1 srun -J third true
  srun: lua: third is 7, step 0

A Lua error is a warning, and a script that hangs is stopped.

  $ RULE='error("oops")' sbatch -Q -H job.sh
  sbatch: warning: cli_filter.lua did not finish: rule:1: oops
  $ RULE='io.popen("sleep 600"):read()' sbatch job.sh 2>&1 | sed "s|$ETC/||"
  sbatch: error: cli_filter plugin terminated with error
  sbatch: cli_filter.lua was stopped, since slurm_cli_pre_submit had not returned after 6 s; tell an administrator

The user's defaults follow the site's, since they are listed second.

  $ mkdir .slurm; printf 'mem = 400\nsbatch:lab:time=8\nsrun:*:time=9\ntime 5\n' >.slurm/defaults
  $ sbatch -Q -H -J d --wrap true 2>&1 | sed "s|$PWD/||"; squeue -h -n d -o '%m %l'
  sbatch: warning: line 4 of .slurm/defaults has no effect: write OPTION=VALUE
  400M 8:00

A reconfiguration turns the filters off.

  $ sed -i /CliFilterPlugins/d "$ETC/slurm.conf"; scontrol reconfigure; SHOW=type sbatch -Q -H job.sh
