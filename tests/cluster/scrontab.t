Each line of a crontab is a job that waits for its time.

  $ cat >table <<END
  > WORD=hello
  > #SCRON -p long -J greet -o $PWD/out
  > 0 0 1 1 * echo \$WORD
  > END
  $ as-user games scrontab table; as-user games scrontab -l | diff table -
  $ squeue -h -o '%i %j %u %P %r %S'
  1 greet games long BeginTime ????-01-01T00:00:00 (glob)

When it has run, it waits for its next time.

  $ scontrol update JobId=1 StartTime=now; await hello cat out
  $ await 'PD BeginTime' squeue -h -o '%t %r'; sacct -nPXD -j 1 -o state
  COMPLETED
  PENDING

A mistake changes nothing, and another user may not look.

  $ echo '61 * * * * true' | as-user games scrontab - 2>&1 | grep -o 'line 1 of the crontab'; squeue -h -o %i
  line 1 of the crontab
  1
  $ as-user nobody scrontab -u games -l 2>&1 | grep -o 'Access/permission denied'
  Access/permission denied

Removing the crontab cancels its jobs.

  $ as-user games scrontab -r; squeue -h; as-user games scrontab -l
  no crontab for games
  [1]
