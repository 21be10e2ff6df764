Node n1 comes back with a release that shares no protocol. As a real agent would, it hangs up after the hellos.

  $ cat >future.py <<'END'
  > import os, socket, ssl, struct, time
  > folder = os.environ["DROVER_DIR"] + "/nodes/n1/"
  > context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
  > context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
  > context.set_alpn_protocols(["drover"])
  > context.load_cert_chain(folder + "cert.pem", folder + "key.pem")
  > host, port = open(folder + "controllers").readline().split(":")
  > hello = b"\x0a\x06drover\x12\x059.9.9\x18\x63\x20\x63"
  > while not os.path.exists("upgraded"):
  >     with context.wrap_socket(socket.create_connection((host, int(port)))) as link:
  >         link.sendall(struct.pack(">I", len(hello)) + hello)
  >         link.recv(1000)
  >     time.sleep(0.3)
  > END
  $ release=$(drover --version | cut -d' ' -f2); named() { sed "s/$release/NEW/g"; }
  $ for job in 1 2; do sbatch -Q -w n1 --wrap "touch on.$job; until [ -e go ]; do sleep 0.1; done"; done
  $ await 2 sh -c 'ls on.* | wc -l'; crash n1; python3 future.py & future=$!
  $ await 9.9.9 sinfo -h -p debug -n n1 -o %v
  $ sinfo -h -p debug -n n1 -o '%t|%E' | named
  inval*|Drover NEW and Drover 9.9.9 share no protocol; upgrade the older one (glob)
  $ sinfo 2>&1 >/dev/null | named
  sinfo: warning: releases differ: Drover NEW on the controller, 9.9.9 on n1; `drover upgrade` ends that
  $ drover doctor | grep n1 | grep -c 9.9.9
  1

It gets no work. A job that is cancelled there does not stay COMPLETING, and another runs on.

  $ sbatch --parsable -w n1 -o /dev/null --wrap true
  3
  $ drover why 3 | grep -c 9.9.9
  1
  $ scancel 1; await '2 R,3 PD' sh -c "squeue -h -S i -o '%i %t' | paste -sd,"
  $ grep -c 'n1 is refused' "$DROVER_DIR/log/controller.log"
  1

It returns by itself.

  $ touch upgraded; wait $future; drover up >/dev/null; await COMPLETED sacct -nPX -j 3 -o state
  $ touch go; await COMPLETED sacct -nPX -j 2 -o state; sinfo 2>&1 >/dev/null

A later command's option is refused by name, and the controller's log says so too.

  $ python3 - <<'END'
  > import os, socket, struct
  > link = socket.socket(socket.AF_UNIX)
  > link.connect(os.environ["DROVER_DIR"] + "/run/controller.sock")
  > for frame in b"\x0a\x06drover\x12\x059.9.9\x18\x01\x20\x63", b"\x12\x0f\x0a\x01x\x12\x0a--teleport\xba\x02\x00":
  >     link.sendall(struct.pack(">I", len(frame)) + frame)
  > link.shutdown(socket.SHUT_WR)
  > print(b"cannot honour --teleport" in link.makefile("rb").read())
  > END
  True
  $ grep -o 'the controller cannot honour.*done' "$DROVER_DIR/log/controller.log" | named
  the controller cannot honour --teleport: the command is Drover 9.9.9 and the controller is Drover NEW. Nothing was done
