"""terminal.py COMMAND...: runs COMMAND on a new terminal of 24 rows by 80 columns, then prints "exit N".

Standard input says what the person at the terminal does, one action a line:

    see TEXT          wait until TEXT appears, after whatever was seen last
    type TEXT         type TEXT and Enter
    ctrl LETTER       press Ctrl and LETTER
    size ROWS COLS    resize the window

It also complains if COMMAND leaves the terminal's modes changed.
"""
import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable

PATIENCE_S = 20
master, slave = os.openpty()
screen = b""


def resize(rows: int | str, cols: int | str) -> None:
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", int(rows), int(cols), 0, 0))


def wait_for(what: str, done: Callable[[], bool]) -> None:
    global screen
    end = time.monotonic() + PATIENCE_S
    while not done():
        if time.monotonic() > end:
            child.kill()
            sys.exit(f"waited in vain for {what}; the screen ends with {screen[-400:]!r}")
        if select.select([master], [], [], 0.05)[0]:
            screen += os.read(master, 65536)


def see(text: str) -> None:
    global screen
    wait_for(repr(text), lambda: text.encode() in screen)
    screen = screen.partition(text.encode())[2]


resize(24, 80)
modes = termios.tcgetattr(slave)
command = ["setsid", "--ctty", "env", "--default-signal", *sys.argv[1:]]
child = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave)
for line in sys.stdin:
    action, _, text = line.rstrip("\n").partition(" ")
    if action == "see":
        see(text)
    elif action == "type":
        os.write(master, text.encode() + b"\r")
    elif action == "ctrl":
        os.write(master, bytes([ord(text.upper()) - 64]))
    elif action == "size":
        resize(*text.split())
    else:
        sys.exit(f"unknown action: {line}")
wait_for("the command to end", lambda: child.poll() is not None)
if termios.tcgetattr(slave) != modes:
    print("the terminal's modes were not restored")
print("exit", child.returncode)
