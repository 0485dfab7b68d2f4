"""The only threads.

They are started per call and joined before it returns: a kept pool, like OpenMP, hangs in a forked
child. Results are folded in task order, so that their bits do not depend on the number of threads.
"""

from __future__ import annotations

import functools
import math
import operator
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@functools.cache
def cpu_quota(root: str | os.PathLike[str] = "/") -> int | None:
    """Return the cores' worth of time, rounded up, that Linux control groups allow this process."""
    from pathlib import Path  # slow to import, and small inputs never get here

    root, quotas = Path(root), []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers:
            mount, files = "", ["cpu.max"]  # cgroup v2
        elif "cpu" in controllers.split(","):
            mount, files = "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A parent's limit holds too. In a container, the mount itself may be the process's group.
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / mount / group
            match " ".join(_read(folder / file) for file in files).split():
                case [quota, period] if quota.isdecimal():  # no limit is "max" or -1
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def _read(path: os.PathLike[str]) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def default_workers() -> int:
    """Return the cores that this process may use, capped by its CPU quota and OMP_NUM_THREADS."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    cores = min(cores, cpu_quota() or cores)
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(cap)) if cap.isdecimal() and int(cap) else cores


def check_workers(workers: Any) -> int | None:
    """Return `workers` as None or a positive int."""
    if workers is None:
        return None
    if isinstance(workers, bool) or not hasattr(workers, "__index__"):
        raise TypeError(f"workers must be a whole number or None, not {workers!r}.")
    if workers < 1:
        raise ValueError(f"workers must be at least 1, or None for all cores; got {workers}.")
    return operator.index(workers)


def split(items: range, n_parts: int) -> list[range]:
    """Cut the items into runs of about equal length."""
    n = len(items)
    return [items[n * part // n_parts : n * (part + 1) // n_parts] for part in range(n_parts)]


def run(
    n_tasks: int,
    work: Callable[[int], T],
    fold: Callable[[T], object] | None,
    workers: int | None,
) -> None:
    """Call `work(0)`, `work(1)`, ... on several threads, and `fold` on the results in order.

    The error raised is that of the first task that fails, as in a plain loop.
    """
    n_threads = 1 if n_tasks < 2 else min(n_tasks, workers or default_workers())
    if n_threads > 1:
        OrderedPool(n_tasks, work, fold, backlog=2 * n_threads).run(n_threads)
        return
    for task in range(n_tasks):
        result = work(task)
        if fold:
            fold(result)
        del result  # free it before the next is made


class OrderedPool(Generic[T]):
    """Threads that take tasks in turn, and fold their results in task order."""

    def __init__(
        self,
        n_tasks: int,
        work: Callable[[int], T],
        fold: Callable[[T], object] | None,
        backlog: int,
    ) -> None:
        self.work = work
        self.fold = fold
        self.backlog = backlog  # bounds the memory held by results that wait their turn
        self.changed = threading.Condition()
        self.started = self.folded = 0
        self.limit = n_tasks  # lowered to the first task that fails
        self.error: BaseException | None = None
        self.waiting: dict[int, T] = {}

    def run(self, n_threads: int) -> None:
        threads = []
        try:
            for _ in range(n_threads - 1):
                # Listed before it starts, since Ctrl-C can come while `start` waits.
                threads.append(threading.Thread(target=self.serve, name="mlfast"))
                try:
                    threads[-1].start()
                except RuntimeError:  # the system has no thread to spare; fewer will do
                    threads.pop()
                    break
            self.serve()
            for thread in threads:
                thread.join()
        except BaseException as interruption:
            self.fail(-1, interruption)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
        if self.error is not None:
            raise self.error

    def serve(self) -> None:
        while (task := self.claim()) is not None:
            try:
                self.waiting[task] = self.work(task)
                # Only the thread that removes the next result from `waiting` folds.
                while True:
                    with self.changed:
                        task = self.folded
                        if task not in self.waiting:
                            break
                        result = self.waiting.pop(task)
                    if self.fold:
                        self.fold(result)
                    del result
                    with self.changed:
                        self.folded += 1
                        self.changed.notify_all()
            except BaseException as error:
                self.fail(task if isinstance(error, Exception) else -1, error)

    def claim(self) -> int | None:
        with self.changed:
            while self.folded + self.backlog <= self.started < self.limit:
                self.changed.wait()
            if self.started >= self.limit:
                return None
            self.started += 1
            return self.started - 1

    def fail(self, task: int, error: BaseException) -> None:
        with self.changed:
            if task < self.limit:
                self.limit, self.error = task, error
            self.changed.notify_all()
