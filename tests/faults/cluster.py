"""Six machines, each a network namespace: PostgreSQL, two controllers and three nodes."""

import glob
import os
import signal
import subprocess
import time
from pathlib import Path

CONTROLLERS = ["c1", "c2"]
NODES = ["n1", "n2", "n3"]
ADDRESSES = {name: f"10.8.0.{number}" for number, name in enumerate(["db", *CONTROLLERS, *NODES], 1)}
POSTGRES = str(Path(__file__).resolve().parent.parent / "lab/postgres")
AS_USER = ["setpriv", "--reuid", "games", "--regid", "games", "--clear-groups"]
Result = subprocess.CompletedProcess[str]


def skewed(seconds: int) -> list[str]:
    """The words that run a program with its wall clock off by so much."""
    library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0]
    return ["env", f"LD_PRELOAD={library}", f"FAKETIME={seconds:+}", "FAKETIME_DONT_FAKE_MONOTONIC=1"]


class Cluster:
    def __init__(self, drover: str, top: Path) -> None:
        self.drover, self.top = drover, top
        self.holders = {name: subprocess.Popen(["unshare", "-n", "sleep", "infinity"]) for name in ADDRESSES}
        self.started: dict[tuple[str, str], subprocess.Popen[bytes]] = {}
        self.wire()
        # Only processes crash here, never the kernel, and syncing would take most of each recovery.
        self.must("db", POSTGRES, "up", str(top / "db"), "listen_addresses='*'", "fsync=off")
        self.must("db", POSTGRES, "sql", str(top / "db"), "postgres", "CREATE DATABASE site")
        lines = [
            "ClusterName=faults",
            f"StateStore=postgres://drover:open%20sesame@{ADDRESSES['db']}/site",
            *(f"SlurmctldHost={name}({ADDRESSES[name]})" for name in CONTROLLERS),
            "SlurmdParameters=config_overrides",
            "SelectTypeParameters=CR_CPU",
            *(f"NodeName={name} NodeAddr={ADDRESSES[name]} CPUs=4" for name in NODES),
            "PartitionName=all Nodes=ALL Default=YES MaxTime=10",
        ]
        (top / "slurm.conf").write_text("\n".join(lines) + "\n")
        for name in CONTROLLERS:
            self.must(name, drover, "up", "--config", str(top / "slurm.conf"))
        for name in NODES:
            token = self.must("c2", drover, "invite", "--nodes", name).split()[-1]
            self.must(name, drover, "join", token, "--node", name)

    def wire(self) -> None:
        subprocess.run("ip link add lan type bridge && ip link set lan up", shell=True, check=True)
        for name, holder in self.holders.items():
            while Path(f"/proc/{holder.pid}/comm").read_text() != "sleep\n":
                time.sleep(0.01)
            cable = f"ip link add {name} up master lan type veth peer name eth0 netns {holder.pid}"
            subprocess.run(cable.split(), check=True)
            plug = f"ip link set lo up && ip address add {ADDRESSES[name]}/24 dev eth0 && ip link set eth0 up"
            self.must(name, "sh", "-c", plug)

    def words(self, machine: str, *command: str) -> list[str]:
        enter = ["nsenter", "-n", "-t", str(self.holders[machine].pid), "env", "-i"]
        path = f"PATH={self.top / machine / 'bin'}:/usr/sbin:/usr/bin:/sbin:/bin"
        return [*enter, path, f"DROVER_DIR={self.top / machine}", *command]

    def run(self, machine: str, *command: str) -> Result:
        words = self.words(machine, *command)
        return subprocess.run(words, capture_output=True, text=True, timeout=200, cwd=self.top, check=False)

    def must(self, machine: str, *command: str) -> str:
        result = self.run(machine, *command)
        if result.returncode != 0:
            raise RuntimeError(f"on {machine}, {' '.join(command)}: {result.stderr}")
        return result.stdout

    def pid(self, machine: str, daemon: str) -> int:
        if child := self.started.get((machine, daemon)):
            return child.pid
        return int((self.top / machine / "run" / f"{daemon}.pid").read_text())

    def end(self, machine: str, daemon: str, how: signal.Signals) -> None:
        pid = self.pid(machine, daemon)
        os.kill(pid, how)
        if child := self.started.pop((machine, daemon), None):
            child.wait(60)
        while Path(f"/proc/{pid}").exists():
            time.sleep(0.01)

    def start(self, machine: str, daemon: str, skew: int) -> None:
        kind = ["controller"] if daemon == "controller" else ["agent", "--node", daemon]
        words = self.words(machine, *skewed(skew), self.drover, *kind)
        with open(self.top / machine / "log" / f"{daemon}.log", "ab") as log:
            self.started[machine, daemon] = subprocess.Popen(words, stdout=log, stderr=log, start_new_session=True)

    def stop_database(self, mode: str) -> None:
        self.must("db", POSTGRES, "down", str(self.top / "db"), mode)

    def start_database(self, skew: int) -> None:
        self.must("db", *skewed(skew), POSTGRES, "up", str(self.top / "db"))

    def database_pids(self) -> list[int]:
        main = int((self.top / "db/data/postmaster.pid").read_text().split()[0])
        children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(main)], capture_output=True, check=False)
        return [main, *map(int, children.stdout.split())]

    def link(self, one: str, other: str, is_up: bool) -> None:
        """A link that is down loses packets silently: each end sends them to a card that does not exist."""
        for here, there in [(one, other), (other, one)]:
            change = ["del"] if is_up else ["replace", "lladdr", "02:00:00:00:00:99", "nud", "permanent"]
            self.run(here, "ip", "neighbour", change[0], ADDRESSES[there], *change[1:], "dev", "eth0")

    def settled_leader(self) -> str | None:
        """Who is in control, if both controllers are up."""
        answer = self.run("c1", "scontrol", "ping")
        if answer.stdout.count(" is UP") != len(CONTROLLERS):
            return None
        return "c2" if "c2 is in control" in answer.stderr else "c1"
