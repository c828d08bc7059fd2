"""Steps as a Prefect flow: stages become tasks, and progress becomes artifacts."""

import time
from collections.abc import Callable
from typing import Generic
from uuid import UUID

from prefect import State, flow, get_client, get_run_logger, task
from prefect.artifacts import (
    create_link_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed

from decon_core.errors import InputError, RunError
from decon_flows.execution.jobs import Superseded
from decon_flows.execution.monitor import Monitor, Result

_UPDATE_SECONDS = 3.0


class _Ending(Generic[Result]):
    """Carries a step's result or error past Prefect, which is told only how it ended."""

    value: Result
    error: BaseException | None = None

    def run(self, step: Callable[[], Result]) -> State | None:
        try:
            self.value = step()
        except Superseded as error:
            self.error = error
            return Completed(name="Superseded")
        except (InputError, RunError) as error:  # their message is enough, with no traceback
            self.error = error
            return Failed(message=str(error))
        except BaseException as error:
            self.error = error
            raise
        return None

    def result(self) -> Result:
        if self.error:
            raise self.error
        return self.value


class PrefectMonitor(Monitor):
    """Reports to the current flow run, and to another monitor as well."""

    needs_dask = True

    def __init__(self, also: Monitor) -> None:
        self.also = also
        self.bars: dict[str, tuple[UUID, float]] = {}

    def stage(self, name: str, step: Callable[[], Result]) -> Result:
        # No arguments and no stored result: data and credentials stay out of Prefect.
        @task(name=name, cache_policy=NO_CACHE, persist_result=False)
        def stage() -> State | None:
            return ending.run(lambda: self.also.stage(name, step))

        ending: _Ending[Result] = _Ending()
        stage(return_state=True)
        return ending.result()

    def note(self, text: str) -> None:
        get_run_logger().info("%s", text)
        self.also.note(text)

    def dashboard(self, link: str) -> None:
        get_run_logger().info("Dask dashboard: %s", link)
        create_link_artifact(
            link, "Dask dashboard", description="Dask dashboard, while the run lasts"
        )
        self.also.dashboard(link)

    def progress(self, label: str, done: int, total: int) -> None:
        self.also.progress(label, done, total)
        percent, description = 100 * done / total, f"{label}: {done:,} of {total:,} genes"
        if label not in self.bars:
            bar = create_progress_artifact(percent, description=description)
        elif done == total or time.monotonic() - self.bars[label][1] > _UPDATE_SECONDS:
            bar = update_progress_artifact(self.bars[label][0], percent, description)
        else:
            return
        self.bars[label] = bar, time.monotonic()  # type: ignore[assignment]


def check_server() -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_flow_runs(limit=1)
        except Exception as error:
            raise RunError(
                f"The Prefect server refused or did not answer ({type(error).__name__}). Check "
                "PREFECT_API_URL and PREFECT_API_AUTH_STRING."
            ) from None


def as_flow(name: str, steps: Callable[[Monitor], Result], monitor: Monitor) -> Result:
    @flow(name=name, persist_result=False)
    def wrapped() -> State:
        return ending.run(lambda: steps(PrefectMonitor(monitor))) or Completed()

    ending: _Ending[Result] = _Ending()
    check_server()
    wrapped(return_state=True)
    return ending.result()
