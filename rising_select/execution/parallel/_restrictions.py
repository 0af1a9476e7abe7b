"""Which workers of a Dask cluster `parallel_config(backend="dask", ...)` lets a race use."""

import time
from contextlib import suppress
from typing import Any

#: Options of `Client.submit` that hold for a task which is pinned to its worker.
_PASSED_ON = ("resources", "priority", "retries", "fifo_timeout")


class Restrictions:
    """A model stays on one worker, so the choice that Dask would make for a task is made here."""

    def __init__(self, backend: Any) -> None:
        self._client, options = backend.client, backend.submit_kwargs
        self.task_options = {name: options[name] for name in _PASSED_ON if name in options}
        given = (name for name in ("workers", "resources") if options.get(name) is not None)
        self._given = ", ".join(f"{name}={options[name]!r}" for name in given)
        named = options.get("workers")
        self._named = [named] if isinstance(named, str | int) else list(named or ())
        self._named += [address for each in self._named for address in _as_address(each)]
        self._is_loose = bool(options.get("allow_other_workers"))
        self._resources = {k: v for k, v in (options.get("resources") or {}).items() if v > 0}

    def __bool__(self) -> bool:
        return bool(self._named or self._resources)

    def threads(self) -> dict[str, int]:
        """By address, how many units each allowed worker can run at once."""
        if not self:
            return self._client.nthreads()
        able, named = {}, {}
        for address, worker in self._client.scheduler_info(n_workers=-1)["workers"].items():
            room = (worker["resources"].get(k, 0) // need for k, need in self._resources.items())
            if count := int(min([worker["nthreads"], *room])):
                able[address] = count
                if any(each in self._named for each in (address, worker["name"], worker["host"])):
                    named[address] = count
        return able if not self._named or (self._is_loose and not named) else named

    def wait_for_threads(self, seconds: float) -> int:
        """How many units can run at once, as soon as any can."""
        deadline = time.monotonic() + seconds
        while not (threads := self.threads()):
            if time.monotonic() >= deadline:
                raise self.unmet(seconds)
            time.sleep(0.1)
        return sum(threads.values())

    def unmet(self, seconds: float) -> TimeoutError:
        which, remedy = (f" that meets {self._given}", "Correct that, add") if self else ("", "Add")
        return TimeoutError(
            f"The Dask cluster has had no worker{which} for {seconds:g} s. {remedy} workers, or "
            "wait longer with parallel_config(backend='dask', wait_for_workers_timeout=...)."
        )


def _as_address(worker: Any) -> list[str]:
    """As the scheduler spells it, if this is an address with a port."""
    from distributed.comm import resolve_address, unparse_host_port

    with suppress(ValueError, OSError):
        address = unparse_host_port(*worker) if isinstance(worker, tuple) else str(worker)
        if ":" in address:
            return [resolve_address(address)]
    return []
