"""Workers as Slurm jobs. dask-jobqueue gives the scheduler and the job script; we tend the queue.

Its adaptive mode would not do: it counts workers rather than jobs, so it cancels queued jobs of
several cores, and it never notices a job that is refused or that dies unconnected.
"""

import shlex
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decon_core.errors import InputError, RunError
from decon_flows.execution.monitor import Monitor

LOOPBACK = "127.0.0.1"
_DEFAULT_MOST_WORKERS = 20
_CONNECT_SECONDS = 45  # a worker's patience with the scheduler; its job gets twice that
_LOOK_SECONDS = 5
_RETRY_SECONDS = 60  # after a failure, while other jobs carry the run
_MOST_FAILURES = 3

_QUEUED = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "SUSPENDED"}
# Slurm accepts such a job, and then never starts it.
_HOPELESS = (
    *("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "DependencyNeverSatisfied"),
    *("InvalidAccount", "InvalidQOS", "NotAllowed", "PerJob", "MaxMemPerLimit"),
)


@dataclass
class _Job:
    id: str
    name: str  # the start of its workers' names
    has_connected: bool = False
    alone_since: float | None = None  # when it was first seen running with no worker


class SlurmJobs:
    """Keeps as many jobs as the work can use, and says why when there can be none."""

    def __init__(self, cluster: Any, most_workers: int | None, monitor: Monitor) -> None:
        self.cluster, self.monitor = cluster, monitor
        self.options = cluster.new_spec["options"]
        self.most_jobs = max(
            (most_workers or _DEFAULT_MOST_WORKERS) // self.options["processes"], 1
        )
        self.jobs: list[_Job] = []
        self.failures = 0  # since a job last connected
        self.has_worked = False
        self.next_look = self.next_submission = 0.0
        self.said = ""

    def tend(self, tasks: int) -> None:
        if time.monotonic() < self.next_look:
            return
        self.next_look = time.monotonic() + _LOOK_SECONDS
        workerless = self._workerless()
        is_working = len(workerless) < len(self.jobs)
        reason = self._follow(workerless)
        wanted = min(self.most_jobs, -(-tasks // self.options["processes"]))
        if is_working:
            self.said = ""
        elif self.failures >= (_MOST_FAILURES if self.has_worked else min(wanted, _MOST_FAILURES)):
            if any(job.alone_since for job in self.jobs):
                return  # one that is starting may yet connect
            raise RunError(
                "Slurm started the jobs, but their workers did not connect. See the logs in "
                f"{self.options['log_directory']}. If the nodes cannot reach this host, set "
                "interface in cluster_options; if they are slow to start, raise death_timeout."
            )
        elif reason:
            self._say(f"Slurm jobs are waiting in the queue ({reason}).")
        if not self.jobs or time.monotonic() > self.next_submission:
            while len(self.jobs) < wanted and self._submit():
                pass

    def close(self) -> None:
        self._cancel(self.jobs)

    def _workerless(self) -> list[_Job]:
        names = [
            str(worker["name"]) for worker in [*self.cluster.scheduler_info["workers"].values()]
        ]
        workerless = []
        for job in self.jobs:
            if not any(name.startswith(job.name) for name in names):
                workerless.append(job)
                continue
            if not job.has_connected:
                self.failures = 0
            job.has_connected, job.alone_since, self.has_worked = True, None, True
        return workerless

    def _follow(self, jobs: list[_Job]) -> str:
        """Drop the jobs that have ended or are stuck. Returns why the others are queued."""
        now, queued_for, states = time.monotonic(), "", _states(jobs)
        for job in jobs if states is not None else ():
            state, reason = (states or {}).get(job.id, ("GONE", ""))
            if state in _QUEUED:
                if any(word in reason for word in _HOPELESS):
                    raise RunError(
                        f"Slurm will never start job {job.id} ({reason}). Change the queue, "
                        "walltime, cores or memory in cluster_options."
                    )
                job.alone_since, queued_for = None, reason
                continue
            if state == "RUNNING":
                job.alone_since = job.alone_since or now
                if now - job.alone_since < 2 * float(self.options["death_timeout"]):
                    continue
                self._cancel([job])
            self.jobs.remove(job)
            if not job.has_connected and state not in ("CANCELLED", "PREEMPTED"):
                self.failures += 1
                self.next_submission = now + _RETRY_SECONDS
        return queued_for

    def _submit(self) -> bool:
        name, scheduler = f"decon-{uuid.uuid4().hex[:8]}", self.cluster.scheduler
        address = scheduler.contact_address or scheduler.address
        job = self.cluster.job_cls(address, name=name, **self.options)
        with job.job_file() as script:
            done = _call(*shlex.split(job.submit_command), script)
        if done.returncode == 0:
            self.jobs.append(_Job(job._job_id_from_submit_output(done.stdout), name))
            return True
        reason = " ".join(done.stderr.split())
        if not self.jobs:
            raise RunError(f"Slurm refused the job: {reason.rstrip('.')}. Check cluster_options.")
        self._say(f"Going on with fewer jobs, since Slurm refused another: {reason}")
        self.next_submission = time.monotonic() + _RETRY_SECONDS
        return False

    def _cancel(self, jobs: list[_Job]) -> None:
        if jobs:
            _call("scancel", *(job.id for job in jobs))

    def _say(self, text: str) -> None:
        if text != self.said:
            self.said = text
            self.monitor.note(text)


def _call(*words: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        return subprocess.CompletedProcess(words, 1, "", str(error))


def _states(jobs: list[_Job]) -> dict[str, tuple[str, str]] | None:
    """Each job's state and the reason for it, by id; None if Slurm does not answer just now."""
    if not jobs:
        return {}
    ids = ",".join(job.id for job in jobs)
    done = _call("squeue", "--noheader", "--states=all", "--format=%i|%T|%r", f"--jobs={ids}")
    if done.returncode and "Invalid job id" not in done.stderr:
        return None
    rows = (line.strip().split("|", 2) for line in done.stdout.splitlines())
    return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}


def slurm_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The user's options for SLURMCluster, over defaults that make it private and lasting."""
    cores = given.get("cores", 1)
    walltime = given.get("walltime", "01:00:00")
    seconds = walltime_seconds(str(walltime))
    # The TLS keys reach the jobs through a shared folder that only this user can read.
    private = Path(given.get("shared_temp_directory", "~/.cache/lineage-decon")).expanduser()
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    defaults = {
        "cores": cores,
        "processes": cores,
        "memory": f"{2 * cores}GB",
        "walltime": walltime,
        "death_timeout": _CONNECT_SECONDS,
        "job_name": "decon",
        "security": True,
        "shared_temp_directory": str(private),
        "log_directory": str(private / "slurm-logs"),
    }
    extended = {
        "n_workers": 0,
        "scheduler_options": {"dashboard_address": f"{LOOPBACK}:0"}
        | given.get("scheduler_options", {}),
        "worker_extra_args": [
            *("--memory-limit", "0"),  # Slurm keeps the limit; Dask would pause for ever near it
            *("--lifetime", f"{0.8 * seconds:.0f}s"),
            *("--lifetime-stagger", f"{0.1 * seconds:.0f}s"),
            *("--dashboard-address", f"{LOOPBACK}:0"),
            *given.get("worker_extra_args", []),
        ],
    }
    return defaults | given | extended


def walltime_seconds(walltime: str) -> int:
    """Read Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    days, _, clock = walltime.rpartition("-")
    parts = clock.split(":")
    if len(parts) > 3 or not all(part.isdecimal() for part in [days or "0", *parts]):
        raise InputError(f"walltime {walltime!r} is not a Slurm time. Write it as 01:00:00.")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(int(p) * u for p, u in zip(parts, units, strict=False))
