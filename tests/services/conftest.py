"""Real servers on loopback, started and stopped by the tests."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from decon_flows.service.launch import PREFECT_ENVIRONMENT
from tests.support.lab import Lab, eventually
from tests.support.servers import PASSWORD, Prefect, answers, free_port, running


@pytest.fixture
def lab(tmp_path):
    return Lab.make(tmp_path)


@pytest.fixture
def start(tmp_path):
    """Starts a process that is stopped, with its descendants, when the test ends."""
    with ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(running(words, tmp_path, **options))


def needs(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"not installed: {missing}")


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("server"), free_port()
    settings = PREFECT_ENVIRONMENT | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": f"lab:{PASSWORD}",
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
    }
    words = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", port]
    with running(words, home, env=settings):
        eventually(lambda: answers(port))
        server = Prefect(f"http://127.0.0.1:{port}/api", f"lab:{PASSWORD}")
        assert httpx.post(f"{server.url}/flow_runs/filter", trust_env=False).status_code == 401
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The environment that reaches a SeaweedFS server with a bucket named lab."""
    import s3fs

    needs("weed")
    folder = tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": "lab-key", "secretKey": PASSWORD}]
    actions = ["Admin", "Read", "Write", "List"]
    identity = {"name": "lab", "credentials": credentials, "actions": actions}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    words = [
        *("weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"),
        *(f"-s3.config={folder}/s3.json", "-master.volumeSizeLimitMB=64", "-volume.max=32"),
        *("-master.telemetry=false", "-volume.preStopSeconds=0", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with running(words, folder):
        eventually(lambda: answers(ports["s3.port"]))
        filesystem = s3fs.S3FileSystem(
            key="lab-key", secret=PASSWORD, endpoint_url=url, use_listings_cache=False
        )
        filesystem.mkdir("lab")
        yield (
            filesystem,
            {
                "AWS_ENDPOINT_URL": url,
                "AWS_ACCESS_KEY_ID": "lab-key",
                "AWS_SECRET_ACCESS_KEY": PASSWORD,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            },
        )


SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={control_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/control.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
KillWait=20
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=7-0 State=UP
"""


@pytest.fixture(scope="session")
def slurm():
    """A one-node Slurm, which the Slurm commands reach through the environment."""
    needs("munged", "slurmctld", "slurmd")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # sockets need it short
        folder.chmod(0o755)
        (folder / "munge.key").touch(mode=0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(
                host=socket.gethostname().partition(".")[0],
                control_port=free_port(),
                node_port=free_port(),
                user=getpass.getuser(),
                folder=folder,
            )
        )
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        munge = ["munged", "--foreground", f"--socket={folder}/munge.socket", *files]
        stack.enter_context(running(munge, folder))
        eventually((folder / "munge.socket").exists)
        stack.enter_context(running(["slurmctld", "-D"], folder))
        stack.enter_context(running(["slurmd", "-D"], folder))
        eventually(lambda: "idle" in subprocess.getoutput("sinfo --noheader"), seconds=60)
        yield
        for job in subprocess.getoutput("squeue --noheader --format=%i").split():
            subprocess.run(["scancel", job])
        eventually(lambda: not subprocess.getoutput("squeue --noheader"))
