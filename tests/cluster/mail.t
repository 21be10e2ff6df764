Mail goes through MailProg, and jobcomp/script hears of each end.

  $ sbatch -Q --wait -J '$(id)' --mail-type=ALL --mail-user=ada --wrap 'exit 3'
  [3]
  $ await 2 grep -c . mail; cat mail
  ada@example.org: Slurm Job_id=1 Name=$(id) Began
  ada@example.org: Slurm Job_id=1 Name=$(id) Failed
  $ await '1 FAILED 3:0' cat completed

An array gets one mail, when its last task has ended.

  $ sbatch -Q --wait -a 1-3 --mail-type=END --mail-user=ada@elsewhere.example --wrap true
  $ await 'ada@elsewhere.example: Slurm Array Summary Job_id=2_* (2) Name=wrap Ended' sed 1,2d mail

An address that the mail program would read as an option is refused.

  $ sbatch --mail-user=-Ssendmail=x --wrap true 2>&1 | grep -o 'is not a mail address'
  is not a mail address

The history can be replayed under another policy.

  $ drover simulate --policy fcfs | head -2
  Jobs run               4
  Left out               0 incomplete, 0 refused, 0 never finished
