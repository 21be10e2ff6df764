"""The interface every system under test has, and its form for Slurm and Drover."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LAB = Path(__file__).resolve().parent.parent / "tests" / "lab" / "lab"
PATIENCE_S = 120  # a command or a wait that takes longer is a failure


class Failure(Exception):
    """The system lost, repeated or refused work."""


class Unsupported(Exception):
    """The system has nothing like this."""


@dataclass(frozen=True)
class Batch:
    """Jobs that share a name, a script, and a folder for their output."""

    name: str
    folder: Path
    script: str
    steps: bool = False  # whether the script runs as steps, rather than as batch jobs


def wait_for(what: str, ready: Callable[[], object], pause_s: float = 0.1) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not ready():
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE_S} s for {what}")
        time.sleep(pause_s)


class System:
    # Shell expressions for the id of a job, and of a step, spelt as states() spells them.
    job_id: str
    step_id: str

    def __init__(self, name: str, folder: Path, conf: Path) -> None:
        self.name, self.folder, self.conf = name, folder, conf
        self.cluster = folder / "c"
        keep = ("PATH", "HOME", "USER", "SLURM_PREFIX", "DROVER", "LAB_PORT")
        self.env = {key: os.environ[key] for key in keep if key in os.environ} | {"LC_ALL": "C"}

    def call(self, *command: str | Path, cwd: Path | None = None) -> str:
        try:
            done = subprocess.run(command, env=self.env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                                  text=True, timeout=PATIENCE_S, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(error) from error
        if done.returncode:
            raise Failure(f"{' '.join(map(str, command))[:200]}: exit {done.returncode}: {done.stderr.strip()[-400:]}")
        return done.stdout

    def start(self) -> None: ...
    def stop(self) -> None: ...

    def submit(self, batch: Batch, tasks: int = 0) -> str:
        """Submits one job, or an array of `tasks`, and returns its id."""
        raise Unsupported

    def submit_held(self, batch: Batch) -> str:
        raise Unsupported

    def submit_chain(self, batch: Batch, links: int) -> None:
        """Submits jobs that each need the one before to succeed. None starts until all are in."""
        raise Unsupported

    def run(self, batch: Batch) -> None:
        """Runs one job and returns when it has ended."""
        raise Unsupported

    def step_command(self, batch: Batch) -> str:
        """The shell command that runs the script as a step of the current job."""
        raise Unsupported

    def states(self, batch: Batch) -> dict[str, str]:
        """What accounting says of each of the batch's jobs (or steps), in Slurm's words."""
        raise Unsupported

    def cancel(self, batch: Batch) -> None:
        """Ends the batch's jobs and returns when they have left the queue."""

    def block(self, batch: Batch) -> None:
        """Arranges that jobs from submit_blocked cannot start, while jobs from submit can."""
        raise Unsupported

    def submit_blocked(self, batch: Batch, tasks: int) -> str:
        raise Unsupported

    def pending(self, batch: Batch) -> int:
        raise Unsupported

    def queries(self, job: str) -> dict[str, list[str]]:
        """The commands that list the queue, one job in it, and the nodes."""
        raise Unsupported

    def history(self, job: str | None = None) -> int:
        """Lists every finished job, or one, and returns how many were listed."""
        raise Unsupported

    def memory(self) -> list[tuple[str, float]]:
        """Name and resident MiB of each process that names the cluster's folder, or descends from one that does."""
        parents, ours = {}, set()
        for proc in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                parents[proc.name] = (proc / "stat").read_text().rpartition(")")[2].split()[1]
                if bytes(self.cluster) in (proc / "cmdline").read_bytes():
                    ours.add(proc.name)
        while children := {pid for pid, parent in parents.items() if parent in ours} - ours:
            ours |= children
        sizes = []
        for pid in ours:
            with suppress(OSError, IndexError):
                kib = Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]
                sizes.append((Path(f"/proc/{pid}/comm").read_text().strip(), int(kib) / 1024))
        return sizes


class Lab(System):
    """Slurm or Drover: the same site and the same commands. Only Slurm is tuned."""

    job_id = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
    step_id = "$SLURM_JOB_ID.$SLURM_STEP_ID"
    SACCT = ("sacct", "-n", "-P", "-S", "now-1days")

    def start(self) -> None:
        self.call(LAB, "up", self.name, self.cluster, *([self.conf] if self.name == "slurm" else []))
        exported = self.call("bash", "-c", '. "$0" && env -0', self.cluster / "env")
        self.env = dict(item.split("=", 1) for item in exported.split("\0") if item)
        self.partition = "debug"
        if self.name == "slurm":
            with open(self.cluster / "slurmdbd.conf", "a") as conf:
                conf.write("CommitDelay=1\n")
            self.call("sacctmgr", "-i", "reconfigure")

    def stop(self) -> None:
        if (self.cluster / "env").exists():
            self.call(LAB, "down", self.cluster)

    def sbatch(self, batch: Batch, *options: str, tasks: int = 0) -> str:
        array = [f"--array=1-{tasks}"] if tasks else []
        reply = self.call("sbatch", "--parsable", "-J", batch.name, *array, *options, batch.script, cwd=batch.folder)
        return reply.strip().partition(";")[0]

    def submit(self, batch: Batch, tasks: int = 0) -> str:
        return self.sbatch(batch, "-p", self.partition, tasks=tasks)

    def submit_held(self, batch: Batch) -> str:
        return self.sbatch(batch, "--hold")

    def submit_chain(self, batch: Batch, links: int) -> None:
        first = last = self.submit_held(batch)
        for _ in range(links - 1):
            last = self.sbatch(batch, f"--dependency=afterok:{last}")
        self.call("scontrol", "release", first)

    def run(self, batch: Batch) -> None:
        self.call("srun", "-J", batch.name, batch.script, cwd=batch.folder)

    def step_command(self, batch: Batch) -> str:
        return f"srun -n1 {batch.script}"

    def states(self, batch: Batch) -> dict[str, str]:
        text = self.call(*self.SACCT, "--name", batch.name, "-o", "JobID,State", *([] if batch.steps else ["-X"]))
        rows = (line.split("|") for line in text.splitlines())
        return {job: state.split()[0] for job, state in rows if not batch.steps or job.partition(".")[2].isdigit()}

    def cancel(self, batch: Batch) -> None:
        self.call("scancel", "--name", batch.name)
        wait_for("cancelled jobs to leave the queue", lambda: not self.call("squeue", "-h", "--name", batch.name))

    def block(self, batch: Batch) -> None:
        job = self.sbatch(batch, "-p", "long", "-N2", "--exclusive", "-t", "1-0")
        wait_for("the blocking job to start", lambda: self.call("squeue", "-h", "-j", job, "-t", "running"))
        self.partition = "gpu"  # the other two nodes

    def submit_blocked(self, batch: Batch, tasks: int) -> str:
        return self.sbatch(batch, "-p", "long", tasks=tasks)

    def pending(self, batch: Batch) -> int:
        return len(self.call("squeue", "-h", "-r", "-t", "pending", "--name", batch.name, "-o", "%i").split())

    def queries(self, job: str) -> dict[str, list[str]]:
        return {"squeue": ["squeue"], "squeue -r": ["squeue", "-r"], "squeue -j": ["squeue", "-j", job],
                "sinfo": ["sinfo"]}

    def history(self, job: str | None = None) -> int:
        rows = self.call(*self.SACCT, *(["-j", job] if job else [])).splitlines()
        return sum("." not in row.partition("|")[0] and "|COMPLETED|" in row for row in rows)


class Contained(Lab):
    """Drover with each job in cgroups of its own, as `drover up` sets up a private cluster."""

    SETTINGS = "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\nJobAcctGatherType=jobacct_gather/cgroup\n"

    def __init__(self, _name: str, folder: Path, conf: Path) -> None:
        super().__init__("drover", folder, conf)

    def start(self) -> None:
        super().start()
        with open(self.cluster / "slurm.conf", "a") as conf:
            conf.write(self.SETTINGS)
        (self.cluster / "cgroup.conf").write_text("ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainDevices=yes\n")
        self.call("scontrol", "reconfigure")
        if "/job_" not in self.call("srun", "cat", "/proc/self/cgroup"):
            raise Failure(f"jobs get no cgroups here; `drover doctor --dir {self.cluster}/cluster` says why")
