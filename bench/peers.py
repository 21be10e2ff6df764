"""What Slurm and Drover are set beside: HyperQueue, and no scheduler at all."""

import itertools
import json
import os
import subprocess
from typing import Any, ClassVar

from systems import Batch, System, wait_for

NODES, CPUS = 4, 8  # as in the lab


class HyperQueue(System):
    job_id = step_id = "${HQ_JOB_ID}_$HQ_TASK_ID"
    OUTPUT = "%{JOB_ID}_%{TASK_ID}.out"
    STATES: ClassVar = {"finished": "COMPLETED", "canceled": "CANCELLED", "aborted": "CANCELLED", "waiting": "PENDING"}

    def start(self) -> None:
        self.daemons: list[subprocess.Popen[bytes]] = []
        self.newest = 1
        self.cluster.mkdir()
        self.env |= {"HQ_SERVER_DIR": str(self.cluster)}
        self.call("hq", "--version")
        self.daemon("server", "start", "--host", "127.0.0.1", "--journal", str(self.cluster / "journal"))
        wait_for("the server", (self.cluster / "hq-current" / "access.json").exists)
        for _ in range(NODES):
            self.daemon("worker", "start", "--cpus", str(CPUS), "--manager", "none", "--detect-resources", "none")
        self.call("hq", "worker", "wait", str(NODES))

    def daemon(self, *arguments: str) -> None:
        with open(self.cluster / "log", "a") as log:
            command = ["hq", "--server-dir", str(self.cluster), *arguments]
            self.daemons.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log))

    def stop(self) -> None:
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.call("hq", "--output-mode", "json", *arguments))

    def hq_submit(self, batch: Batch, *options: str, tasks: int = 0) -> str:
        array = [f"--array=1-{tasks}"] if tasks else []
        return self.call("hq", "--output-mode", "quiet", "submit", "--name", batch.name, "--stdout", self.OUTPUT,
                         "--stderr", "none", *array, *options, batch.script, cwd=batch.folder).strip()

    def submit(self, batch: Batch, tasks: int = 0) -> str:
        return self.hq_submit(batch, tasks=tasks)

    def submit_held(self, batch: Batch) -> str:
        return self.submit_blocked(batch, 0)

    def submit_chain(self, batch: Batch, links: int) -> None:
        task = f'[[task]]\ncommand = ["{batch.script}"]\nstdout = "{self.OUTPUT}"\nstderr = "none"\n'
        tasks = (f"{task}id = {i}\ndeps = {[i - 1] if i else []}\n" for i in range(links))
        (batch.folder / "chain.toml").write_text(f'name = "{batch.name}"\n' + "".join(tasks))
        self.call("hq", "job", "submit-file", "chain.toml", cwd=batch.folder)

    def run(self, batch: Batch) -> None:
        self.call("hq", "job", "wait", self.submit(batch))  # `submit --wait` has been seen never to return

    def jobs(self, batch: Batch) -> list[Any]:
        return [job for job in self.ask("job", "list", "--all") if job["name"] == batch.name]

    def selector(self, batch: Batch) -> str:
        ids = [job["id"] for job in self.jobs(batch)]  # one batch is submitted at a time, so they are consecutive
        self.newest = max(ids)
        return f"{min(ids)}-{max(ids)}"

    def states(self, batch: Batch) -> dict[str, str]:
        return {f"{job}_{task['id']}": self.STATES.get(task["state"], task["state"].upper())
                for job, tasks in self.ask("task", "list", self.selector(batch)).items() for task in tasks}

    def cancel(self, batch: Batch) -> None:
        self.call("hq", "job", "cancel", self.selector(batch))

    def block(self, batch: Batch) -> None: ...

    def submit_blocked(self, batch: Batch, tasks: int) -> str:
        return self.hq_submit(batch, "--resource", "absent=1", tasks=tasks)

    def pending(self, batch: Batch) -> int:
        return sum(job["task_stats"]["waiting"] for job in self.jobs(batch))

    def queries(self, job: str) -> dict[str, list[str]]:
        hq = ["hq", "--output-mode", "json"]
        return {"squeue": [*hq, "job", "list"], "squeue -j": [*hq, "job", "info", job],
                "sinfo": [*hq, "worker", "list"]}

    def history(self, job: str | None = None) -> int:
        selector = job.replace("_", " --tasks ").split() if job else [f"1-{self.newest}"]
        listed = self.ask("task", "list", *selector)
        return sum(task["state"] == "finished" for tasks in listed.values() for task in tasks)


class Floor(System):
    """No scheduler and no records: a do-nothing client process per command, and the scripts themselves."""

    job_id = step_id = "$1"

    def start(self) -> None:
        self.ids = itertools.count(1)
        self.running: dict[int, tuple[Batch, str]] = {}
        self.ended: dict[Batch, dict[str, str]] = {}

    def spawn(self, batch: Batch) -> int:
        job = str(next(self.ids))
        output = [(os.POSIX_SPAWN_OPEN, 1, f"{batch.folder}/{job}.out", os.O_WRONLY | os.O_CREAT, 0o644)]
        pid = os.posix_spawn(batch.script, [batch.script, job], self.env, file_actions=output)
        self.running[pid] = batch, job
        return pid

    def reap(self, pid: int = -1) -> None:
        pid, status = os.waitpid(pid, 0)
        batch, job = self.running.pop(pid)
        self.ended.setdefault(batch, {})[job] = "FAILED" if status else "COMPLETED"

    def submit(self, batch: Batch, tasks: int = 0) -> str:
        self.call("true")
        for _ in range(tasks or 1):
            if tasks and len(self.running) >= NODES * CPUS:
                self.reap()
            pid = self.spawn(batch)
        return self.running[pid][1]

    def submit_held(self, batch: Batch) -> str:
        self.call("true")
        return str(next(self.ids))

    def submit_chain(self, batch: Batch, links: int) -> None:
        for _ in range(links):
            self.reap(self.spawn(batch))

    def run(self, batch: Batch) -> None:
        self.call("true")
        self.reap(self.spawn(batch))

    def step_command(self, batch: Batch) -> str:
        return f"/bin/true && {batch.script} $step"

    def states(self, batch: Batch) -> dict[str, str]:
        while self.running:
            self.reap()
        return self.ended.get(batch, {})
