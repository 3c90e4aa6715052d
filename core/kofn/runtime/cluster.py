"""Tasks that run on a Dask cluster inside `use_scheduler`, and in this process otherwise."""

import logging
import operator
import os
import pickle
import queue
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

from kofn.errors import InputError, KofnError
from kofn.runtime.progress import Progress
from kofn.runtime.threads import use_threads

Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 5
# In the environment, since a benchmark's task starts processes of its own.
_TASKS_RUNNING = "KOFN_DASK_TASKS"

_counting = threading.Lock()
_client: ContextVar[Any] = ContextVar("kofn_dask_client", default=None)


@contextmanager
def use_scheduler(address: str | None) -> Iterator[None]:
    """Run folds, groups and benchmark runs on a Dask cluster inside this block.

    Args:
        address: The scheduler's, such as "tcp://HOST:8786". None changes nothing.

    Raises:
        InputError: If Dask is not installed, or no scheduler answers.

    Example:
        >>> with use_scheduler(None):
        ...     on_cluster()
        False
    """
    if address is None:
        yield
        return
    client = _connect(address)
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def on_cluster() -> bool:
    """Whether tasks would go to a scheduler."""
    return _client.get() is not None


def on_worker() -> bool:
    """Whether this process runs a cluster's task, or was started by one."""
    return _TASKS_RUNNING in os.environ


def map_tasks(
    function: Callable[..., Outcome], items: Iterable[Any], label: str, *, shared: tuple[Any, ...] = ()
) -> list[Outcome]:
    """`[function(*shared, item) for item in items]`, with progress, on the cluster if there is one.

    `shared` is sent once and must be left unchanged. A task whose worker dies runs again on another, so it
    must depend on its arguments alone. On a worker a task has one thread, and its own tasks stay there.
    """
    with closing(finished_tasks(function, items, label, shared=shared)) as finished:
        outcomes = dict(finished)
    return [outcomes[index] for index in range(len(outcomes))]


def finished_tasks(
    function: Callable[..., Outcome], items: Iterable[Any], label: str, *, shared: tuple[Any, ...] = ()
) -> Generator[tuple[int, Outcome], None, None]:
    """As `map_tasks`, but yield each item's position and outcome as soon as it is there."""
    items = list(items)
    if on_cluster() and items:
        outcomes = _on_workers(_client.get(), _Job(function, shared, version("kofn")), items)
    else:
        outcomes = ((index, function(*shared, item)) for index, item in enumerate(items))
    with closing(outcomes), Progress(label, len(items)) as progress:
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            progress.update(done)


@dataclass(frozen=True)
class _Job:
    function: Callable[..., Any]
    shared: tuple[Any, ...]
    kofn_version: str

    def __call__(self, item: bytes) -> Any:
        if version("kofn") != self.kofn_version:
            return _Refusal(
                InputError(f"A worker has kofn {version('kofn')}, not {self.kofn_version}. Install the same.")
            )
        token = _client.set(None)
        try:
            # Dask already runs a task on each of a worker's threads.
            with use_threads(1), _marked_as_worker():
                return self.function(*self.shared, pickle.loads(item))
        except KofnError as error:
            return _Refusal(error)
        finally:
            _client.reset(token)


@contextmanager
def _marked_as_worker() -> Iterator[None]:
    """The mark goes with the last task, since a worker may be a thread of the user's own process."""

    def count(change: int) -> None:
        with _counting:
            if running := int(os.environ.get(_TASKS_RUNNING, 0)) + change:
                os.environ[_TASKS_RUNNING] = str(running)
            else:
                del os.environ[_TASKS_RUNNING]

    count(1)
    try:
        yield
    finally:
        count(-1)


@dataclass(frozen=True)
class _Refusal:
    """A user's mistake travels as a value: Dask would log a raised one with the task's arguments."""

    error: KofnError


def _connect(address: str) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"The scheduler must be an address such as tcp://HOST:8786; got {address!r}.")
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "A scheduler needs Dask. In kofn's source folder, run: pip install '.[dask]'"
        ) from error
    try:
        client = Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {_CONNECT_SECONDS} seconds. "
            "Give the address that `dask scheduler` prints."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot use {address!r} as a scheduler, such as tcp://HOST:8786: {error}"
        ) from error
    if not client.nthreads():
        logging.getLogger("kofn").warning(
            "The scheduler at %s has no workers yet. Tasks wait for one.", address
        )
    return client


def _on_workers(client: Any, job: _Job, items: list[Any]) -> Generator[tuple[int, Any], None, None]:
    import cloudpickle

    # Sent as bytes, so that Dask does not look inside and the scheduler needs no kofn. And sent as a task,
    # because scattered data is lost with the workers that hold it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        loaded = client.submit(pickle.loads, cloudpickle.dumps(job), pure=False)
        futures = client.map(
            operator.call, [loaded] * len(items), [*map(cloudpickle.dumps, items)], pure=False
        )
    waiting = {future: index for index, future in enumerate(futures)}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    try:
        while waiting:
            future = finished.get()
            yield waiting.pop(future), _outcome(future)
            future.release()
    finally:
        for future in (*waiting, loaded):
            future.release()


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        outcome = future.result()
    except KilledWorker as error:
        raise KofnError("Several workers died on the same task. They may need more memory.") from error
    except (CancelledError, OSError) as error:
        if future.status == "error":
            raise
        raise KofnError("The connection to the scheduler was lost before the work was done.") from error
    except ModuleNotFoundError as error:
        raise InputError(f"A worker lacks a package ({error}). Install the same ones everywhere.") from error
    if isinstance(outcome, _Refusal):
        raise outcome.error
    return outcome
