  $ sacctmgr -i add account lab >/dev/null; sacctmgr -i add user games,nobody account=lab >/dev/null
  $ job() { printf '%s\n' '#!/bin/sh' "$@" >job.sh; }
  $ submit() { as-user games sbatch --parsable "$@" job.sh; }

A tree goes in and out with its modes, times and links. Each task of an array has its own buffer.

  $ as-user games sh -c 'mkdir -p in/sealed; echo 1 >in/sealed/a; chmod 440 in/sealed/a; touch -d 2001-02-03 in/sealed/a; chmod 550 in/sealed; ln -s /etc in/link'
  $ job '#DW jobdw capacity=1MB' '#DW stage_in source=in destination=$DW_JOB_STRIPED type=directory' \
  >   '#DW stage_out source=${DW_JOB_STRIPED} destination=%d/out/%a type=directory' 'echo $DW_JOB_STRIPED >$DW_JOB_STRIPED/where'
  $ submit -a 1-3; await '' squeue -h; await '' ls pool
  1
  $ cat out/*/where | sort -u | wc -l; readlink out/3/link; stat -c '%a %U' out/3/sealed; stat -c '%a %.10y' out/3/sealed/a
  3
  /etc
  550 games
  440 2001-02-03
  $ sacct -a -nPX -j 1_1 -o alloctres | grep -o 'bb[^,]*'
  bb/directory=1M

A malformed directive is refused with its line, and input that does not fit holds the job.

  $ job '#DW jobdw capacity=lots'; submit
  sbatch: error: Batch job submission failed: Burst Buffer request invalid
  *line 2 of the script, `#DW jobdw capacity=lots`: "lots" is not a size, like 500MB or 10GiB (glob)
  [1]
  $ head -c 2M /dev/zero >big; job '#DW jobdw capacity=1M' '#DW stage_in source=big destination=$DW_JOB_STRIPED/' 'ls $DW_JOB_STRIPED >list'
  $ id=$(submit); await 1 sh -c "squeue -h -j $id -o %r | grep -c 'takes 2.0 MiB, and the buffer has 1MiB'"
  $ echo small >big; as-user games scontrol release $id; await big cat list

A stage-out that failed is tried again when its owner says so, and whoever waited for the data then starts.

  $ as-user games mkdir -m 500 shut
  $ job '#DW jobdw capacity=1M' '#DW stage_out source=$DW_JOB_STRIPED/r destination=shut/' 'echo result >$DW_JOB_STRIPED/r'
  $ id=$(submit); next=$(as-user games sbatch --parsable -d afterburstbuffer:$id --wrap 'cp shut/r seen')
  $ await 1 sh -c "squeue -h -j $id -o %r | grep -c 'kept in $PWD/pool/job-$id'"; squeue -h -j $next -o %r
  Dependency
  $ chmod 700 shut; as-user games scontrol release $id; await result cat seen

A pipe is no destination, since nobody might ever read it.

  $ as-user games mkfifo pipe; sed -i 's|shut/|pipe|' job.sh; id=$(submit)
  $ await 1 sh -c "squeue -h -j $id -o %r | grep -c 'pipe is a pipe or a socket'"; scancel --hurry $id; await '' ls pool

A copy survives the death of its agent and of the controller. This one lasts until its first source is cut short.

  $ job '#DW jobdw capacity=1M' '#DW stage_out source=$DW_JOB_STRIPED/hole destination=/dev/null' \
  >   '#DW stage_out source=$DW_JOB_STRIPED/r destination=late' 'cd $DW_JOB_STRIPED; truncate -s 4T hole; echo result >r'
  $ id=$(submit); await 1 sh -c "drover why $id | grep -c 'has copied .* of 2 files'"
  $ crash $(drover why $id | sed -n 's/Node \(n.\) has copied.*/\1/p'); crash controller; truncate -s 0 pool/job-$id/hole
  $ drover up >/dev/null; await '' ls pool; cat late
  result

A persistent buffer keeps its data from job to job, counts against its owner's limits, and is nobody else's.

  $ job '#BB create_persistent name=db capacity=2G' '#DW persistentdw name=db' 'echo kept >$DW_PERSISTENT_STRIPED_db/a'
  $ submit --wait >/dev/null; crash controller; drover up >/dev/null
  $ as-user games srun -Q --bb='#DW persistentdw name=db' sh -c 'cat $DW_PERSISTENT_STRIPED_db/a'
  kept
  $ for user in games nobody; do as-user $user scontrol show burst | grep -c Name=db; done
  1
  0
  [1]
  $ job '#DW persistentdw name=db'; as-user nobody sbatch -J other job.sh 2>&1 | grep -o "db is another user's buffer"
  db is another user's buffer
  $ await 1 sh -c "squeue -h -n other -o %r | grep -c 'data_in: .*cannot open'"; scancel -n other
  $ job '#DW persistentdw name=db' '#DW stage_in source=big destination=$DW_PERSISTENT_STRIPED_db/a'; truncate -s 3G big
  $ id=$(submit); await 1 sh -c "squeue -h -j $id -o %r | grep -c 'db would hold 3.0 GiB, and has 2GiB'"; scancel $id
  $ sacctmgr -i modify user games set GrpTRES=bb/directory=3G >/dev/null
  $ job '#DW jobdw capacity=2G'; id=$(submit); squeue -h -j $id -o %r
  AssocGrpBB
  $ job '#BB destroy_persistent name=db'; as-user nobody sbatch job.sh 2>&1 | head -1
  sbatch: error: Batch job submission failed: Burst Buffer permission denied
  $ submit -N0 >/dev/null; await '' squeue -h; await '' ls pool

A link that a user has put in the way of a pool is not followed.

  $ mkdir elsewhere; as-user games ln -s elsewhere odd; job '#DW jobdw capacity=1M pool=odd'; id=$(submit)
  $ await 1 sh -c "squeue -h -j $id -o %r | grep -c 'odd is a link that user 5 made'"; ls elsewhere

A directive that stands too late gets a warning, and a changed file is staged out even if its size and time are not.

  $ job true '#DW jobdw capacity=1MB'; submit --test-only 2>&1 | grep -o 'line 3 is not read'
  line 3 is not read
  $ job '#SBATCH hetjob' true '#DW jobdw capacity=1MB'; submit --test-only 2>&1 | grep -o 'line 4 is not read'
  line 4 is not read
  $ as-user games sh -c 'echo old >same; touch -d 2001-02-03 same'
  $ job '#DW jobdw capacity=1MB' '#DW stage_out source=$DW_JOB_STRIPED/same destination=same type=file' \
  >   'cd $DW_JOB_STRIPED; echo new >same; touch -d 2001-02-03 same'
  $ submit >/dev/null; await new cat same
