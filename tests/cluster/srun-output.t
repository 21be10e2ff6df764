Many tasks' output arrives whole, however slow its reader.

Two hundred tasks write 20 MB in lines of 1,000 bytes, to a reader that starts late.

  $ line=$(printf '%0999d' 0)
  $ srun -N4 -n200 -O -l sh -c 'yes $0 | head -n100' $line | { sleep 1; awk '{ n[$1]++; bad += length($2) != 999 } END { for (t in n) if (n[t] == 100) whole++; print whole, bad }'; }
  200 0

Tasks wait for a reader that takes nothing, rather than have their output pile up in srun.

  $ srun sh -c 'head -c 50000000 /dev/zero; touch written' | { sleep 1; ls written 2>/dev/null; wc -c; }
  50000000

Lines stay whole where output and errors share a pipe.

  $ srun -n4 sh -c 'yes out$0 | head -n2000 & yes err$0 | head -n2000 >&2; wait' $line 2>&1 | sort | uniq -c | cut -c1-11
     8000 err
     8000 out

Each task may have an input file of its own.

  $ echo zero >in.0; echo one >in.1; srun -n2 -l --input=in.%t cat | sort
  0: zero
  1: one

Output that cannot be written fails srun.

  $ srun -o /dev/full echo lost 2>err || grep -o 'No space left on device' err
  No space left on device

A standard stream that was closed is the null device, and not whatever file the command opens next.

  $ srun sh -c 'wc -c; echo lost >&2' <&- 2>&-
  0
  $ srun echo lost >&-
