A Slurm daemon or command that dials the controller is named, and changes nothing.
Each sends a length, and then a version, flags and a kind of message.

  $ python3 - <<'END'
  > import os, socket, struct, time
  > host, port = open(os.environ["DROVER_DIR"] + "/nodes/n1/controllers").readline().split(":")
  > for kind, source in (1002, "127.0.0.7"), (1002, "127.0.0.7"), (4003, "127.0.0.8"):
  >     with socket.create_connection((host, int(port)), source_address=(source, 0)) as link:
  >         link.sendall(struct.pack(">I", 206))
  >         time.sleep(0.1)
  >         link.sendall(struct.pack(">HHH", 38 << 8, 0, kind) + bytes(200))
  > END
  $ await 2 sh -c 'drover doctor | grep -c leftover'; drover doctor >said
  [1]
  $ grep -o '^A leftover.*ignored' said
  A leftover Slurm 22.05 sbatch at 127.0.0.8 dialled this port and was ignored
  A leftover Slurm 22.05 slurmd at 127.0.0.7 dialled this port and was ignored
  $ grep -c leftover "$DROVER_DIR/log/controller.log"
  2
  $ squeue -h; sinfo -h -p debug -o '%N %T'
  n[1-4] idle
