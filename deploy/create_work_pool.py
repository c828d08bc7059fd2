"""Create a work pool: python deploy/create_work_pool.py NAME [JOB_TEMPLATE.json]

Without a template it is a process pool, and with one a Kubernetes pool. Unlike
`prefect work-pool create`, this does not make the server contact GitHub.
"""

import json
import sys
from pathlib import Path

from decon_flows.service.launch import configure_prefect


def create_work_pool(name: str, template: str | None = None) -> None:
    configure_prefect()
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    if template:
        kind, job = "kubernetes", json.loads(Path(template).read_text())
    else:
        kind, job = "process", ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name=name, type=kind, base_job_template=job))


if __name__ == "__main__":
    create_work_pool(*sys.argv[1:])
