"""Users who submit jobs, keep a record, and compare it with the jobs' own marks and with sacct."""

import itertools
import random
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass

from cluster import AS_USER, CONTROLLERS, NODES, Cluster


@dataclass
class Submission:
    exit_code: int
    has_step: bool
    job: str | None = None


class Clients:
    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster, self.marks = cluster, cluster.top / "marks"
        self.marks.touch()
        self.marks.chmod(0o666)
        self.record: dict[str, Submission] = {}
        self.numbers, self.done = itertools.count(), threading.Event()
        self.threads = [threading.Thread(target=self.work, args=[f"{seed} {n}"], daemon=True) for n in range(3)]
        for thread in self.threads:
            thread.start()

    def work(self, seed: str) -> None:
        dice = random.Random(seed)
        while not self.done.wait(dice.uniform(0.2, 3)):
            self.submit(dice.choice(NODES + CONTROLLERS), dice.choice([0, 0, 1, 5]), dice.random() < 0.25)

    def submit(self, machine: str, seconds: int = 0, has_step: bool = False) -> bool:
        number = next(self.numbers)
        name, submission = f"job{number}", Submission(number % 3, has_step)
        self.record[name] = submission

        def mark(what: str) -> str:
            return f"echo {name} $SLURM_JOB_ID {what} >>{self.marks}"

        step = f"srun sh -c '{mark('step')}; sleep {seconds}' || exit 99"
        middle = step if has_step else f"sleep {seconds}"
        script = f"{mark('start')}; {middle}; {mark('end')}; exit {submission.exit_code}"
        options = ["--parsable", "-J", name, "-o", f"{self.cluster.top}/output/%j", "--wrap", script]
        answer = self.cluster.run(machine, *AS_USER, "sbatch", *options)
        if answer.returncode == 0:
            submission.job = answer.stdout.strip()
        return answer.returncode == 0

    def stop(self) -> None:
        self.done.set()
        for thread in self.threads:
            thread.join()

    def breaches(self) -> list[str]:
        """Call it once the queue is empty. No node is away for long enough to be lost, so no job is requeued."""
        listing = self.cluster.must("c1", "sacct", "-aXDnP", "-S", "now-2days", "-o", "JobName,JobID,State,ExitCode")
        accounted, marked = defaultdict(list), defaultdict(list)
        for name, *rest in (line.split("|") for line in listing.splitlines()):
            accounted[name].append(rest)
        for name, *rest in (line.split() for line in self.marks.read_text().splitlines()):
            marked[name].append(rest)
        ids = Counter(submission.job for submission in self.record.values() if submission.job)
        found = [f"the id {job} was given out {count} times" for job, count in ids.items() if count > 1]
        for name, submission in self.record.items():
            # One whose sbatch gave up may have been taken all the same. Then it too must have run once.
            job = submission.job or next((row[0] for row in accounted[name]), None)
            state = ["FAILED" if submission.exit_code else "COMPLETED", f"{submission.exit_code}:0"]
            stages = ["start", "step", "end"] if submission.has_step else ["start", "end"]
            if accounted[name] != ([[job, *state]] if job else []):
                found.append(f"{name} was given the id {submission.job}, and sacct has {accounted[name]}")
            if marked[name] != ([[job, stage] for stage in stages] if job else []):
                found.append(f"{name} was given the id {submission.job}, and left the marks {marked[name]}")
        return found
