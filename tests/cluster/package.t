The Debian packages run the README's job from outside the checkout. TOP is the checkout.

  $ test -n "$TOP" && command -v dpkg-shlibdeps >/dev/null || exit 80
  $ "$TOP/packaging/build-deb" "$(dirname "$DROVER")" debs >/dev/null
  $ for deb in debs/*.deb; do dpkg-deb -x "$deb" root; done
  $ dpkg-deb -c debs/drover_*.deb | grep -c 'bin/s'
  0
  [1]
  $ bin=$PWD/root/usr/bin; export DROVER_DIR=$(mktemp -d)
  $ "$bin/drover" run root/usr/share/doc/drover/examples/hello.sh >out 2>err || cat err
  $ "$bin/srun" echo step
  step
  $ "$bin/sacct" -nPX -o state
  COMPLETED
  COMPLETED
  $ basename "$(readlink "$DROVER_DIR/bin/sbatch")"
  drover-thin
  $ "$bin/drover" down >/dev/null 2>&1; rm -r "$DROVER_DIR"

Each command has a man page and a completion.

  $ zcat root/usr/share/man/man1/sbatch.1.gz | grep -Fc '\-\-array='
  1
  $ bash -c '. root/usr/share/bash-completion/completions/sbatch; COMP_WORDS=(sbatch --arr) COMP_CWORD=1; _drover_sbatch; echo $COMPREPLY'
  --array
  $ bash -c '. root/usr/share/bash-completion/completions/drover; COMP_WORDS=(drover up --con) COMP_CWORD=2; _drover_drover; echo $COMPREPLY'
  --config
  $ names=$(drover --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' | grep -vx help)
  $ diff <(echo "$names") <(zcat root/usr/share/man/man1/drover.1.gz | sed -n 's/^\.SH DROVER \(.*\)/\L\1/p')
  $ bash -c '. root/usr/share/bash-completion/completions/drover; COMP_WORDS=(drover mig) COMP_CWORD=1; _drover_drover; echo $COMPREPLY'
  migrate

The list of options in the manual is that of the commands.

  $ sed -n '/^## sacct$/,$p' "$TOP/docs/compatibility.md" >listed; "$TOP/packaging/manuals" "$DROVER" options | diff listed -
