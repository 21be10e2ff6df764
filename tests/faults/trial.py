"""Rounds of one to three faults at once. After each, everything is mended, and the cluster must come right."""

import argparse
import os
import random
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clients import Clients
from cluster import ADDRESSES, CONTROLLERS, NODES, Cluster

PATIENCE = 120
FAULTS = {
    "leader": ["killed", "killed", "stopped", "paused", "isolated", "cut from the database", "asked to hand over"],
    "standby": ["killed", "paused", "isolated"],
    "database": ["restarted", "crashed", "paused", "isolated"],
    "node": ["killed", "paused", "isolated", "cut from the leader"],
}


@contextmanager
def fault(cluster: Cluster, machine: str, kind: str, leader: str, dice: random.Random) -> Iterator[None]:
    """Whatever is started again gets another clock: up to an hour off, or 20 s for the database."""
    daemon = "controller" if machine in CONTROLLERS else machine
    if kind in ("killed", "stopped"):
        cluster.end(machine, daemon, signal.SIGKILL if kind == "killed" else signal.SIGTERM)
        yield
        cluster.start(machine, daemon, dice.choice([0, dice.randint(-60, 60), dice.randint(-3600, 3600)]))
    elif kind in ("restarted", "crashed"):
        cluster.stop_database("fast" if kind == "restarted" else "immediate")
        yield
        cluster.start_database(dice.randint(-20, 20))
    elif kind == "paused":
        pids = cluster.database_pids() if machine == "db" else [cluster.pid(machine, daemon)]
        send(pids, signal.SIGSTOP)
        yield
        send(pids, signal.SIGCONT)
    elif kind == "asked to hand over":
        cluster.run(machine, "scontrol", "takeover", str(1 - CONTROLLERS.index(machine)))
        yield
    else:
        cut = {"isolated": [*ADDRESSES.keys() - {machine}], "cut from the database": ["db"]}.get(kind, [leader])
        for other in cut:
            cluster.link(machine, other, False)
        yield
        for other in cut:
            cluster.link(machine, other, True)


def send(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def wait_for(what: str, look: Callable[[], str | None]) -> str:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        if time.monotonic() > deadline:
            raise RuntimeError(f"stuck: waited {PATIENCE} s for {what}")
        time.sleep(0.1)
    return found


class Trial:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster, self.clients, self.dice = cluster, Clients(cluster, seed), random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.takeovers: dict[str, list[float]] = defaultdict(list)

    def play_round(self, most: int) -> None:
        cluster, dice = self.cluster, self.dice
        leader = wait_for("a leader and a standby", cluster.settled_leader)
        standby = CONTROLLERS[1 - CONTROLLERS.index(leader)]
        machines = {"leader": leader, "standby": standby, "database": "db", "node": dice.choice(NODES)}
        roles = set(dice.choices(list(FAULTS), weights=[4, 1, 2, 4], k=min(most, dice.randint(1, 4))))
        # The leader's comes last, so that a takeover is timed from it.
        plan = [(role, dice.choice(FAULTS[role])) for role in reversed(FAULTS) if role in roles][-3:]
        can_fail_over = plan[-1][0] == "leader" and all(role in ("leader", "node") for role, _ in plan)
        if not can_fail_over:
            plan = [(role, "killed" if kind == "asked to hand over" else kind) for role, kind in plan]
        lasts, note = dice.uniform(0, 4.5), ""
        with ExitStack() as mending:
            for role, kind in plan:
                began = time.monotonic()
                mending.enter_context(fault(cluster, machines[role], kind, leader, dice))
                self.counts[f"{role} {kind}"] += 1
            if not can_fail_over:
                time.sleep(lasts)
            elif self.clients.submit(standby):
                self.takeovers[kind].append(time.monotonic() - began)
                note = f"; a submission was acknowledged after {self.takeovers[kind][-1]:.2f} s"
            else:
                raise RuntimeError(f"{standby} did not take over from a leader that was {kind}")
        what = ", ".join(f"{role} {machines[role]} {kind}" for role, kind in plan)
        print(f"{time.strftime('%T')} {self.counts.total():4} {what}{note}", flush=True)

    def judge(self) -> list[str]:
        def ask(*command: str) -> str:
            answer = self.cluster.run("c2", *command)
            return answer.stdout + answer.stderr

        wait_for("a leader and a standby", self.cluster.settled_leader)
        self.clients.stop()
        wait_for("the queue to empty", lambda: None if ask("squeue", "-h") else "empty")
        wait_for("idle nodes", lambda: "idle" if ask("sinfo", "-h", "-o", "%D %T") == "3 idle\n" else None)
        return self.clients.breaches()

    def report(self) -> None:
        record = self.clients.record.values()
        print(f"{self.counts.total()} faults:", ", ".join(f"{n} {name}" for name, n in sorted(self.counts.items())))
        print(f"{len(record)} submissions, {sum(one.job is not None for one in record)} acknowledged")
        for kind, times in sorted(self.takeovers.items()):
            middle = statistics.median(times)
            print(f"leader {kind}: {len(times)} takeovers, median {middle:.2f} s, longest {max(times):.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which the logs are left")
    asked = parser.parse_args()
    os.umask(0o022)
    top = asked.keep.resolve() if asked.keep else Path(tempfile.mkdtemp(prefix="drover-faults."))
    (top / "output").mkdir(parents=True)
    top.chmod(0o755)
    (top / "output").chmod(0o1777)
    # The jobs' user may be unable to reach the binary where it was built.
    built = Path(shutil.which(os.environ.get("DROVER", "drover")) or "drover").resolve()
    drover = shutil.copy(built, top / "drover")
    for thin in built.parent.glob("drover-thin"):
        shutil.copy(thin, top)
    print(f"seed {asked.seed}; logs are in {top}", flush=True)
    trial = Trial(Cluster(str(drover), top), asked.seed)
    while (left := asked.faults - trial.counts.total()) > 0:
        trial.play_round(left)
    breaches = trial.judge()
    trial.report()
    print("\n".join(breaches) or "Nothing was lost, ran twice or is stuck.")
    if not breaches and not asked.keep:
        trial.cluster.stop_database("immediate")
        shutil.rmtree(top, ignore_errors=True)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
