"""Simulated workers that use the worker protocol but run nothing. Each job reports a log and a pass, and each build
also uploads an artifact."""

import asyncio
import functools
import hashlib
import io
import json
import secrets
import tarfile
from collections.abc import Callable, Sequence
from typing import Any

from lib.connection import Connection
from lib.farm import Farm
from lib.harness import DEVICE_OBJECT, PROGRAM, require
from lib.matrices import ARTIFACT, JOBS_PER_ENTRY, POOLS, RELEASE, tested_matrix
from lib.processes import run

# This must be less than the listen backlog. Otherwise the kernel drops connections, and their retries take seconds.
REGISTRATION_BATCH = 100
FEATURES = ["pipelines", "suites"]


@functools.cache
def _audit_report() -> Any:
    return json.loads(run([PROGRAM, "audit", DEVICE_OBJECT, "--gpu", "sm_90", "--json"]).output)


def _machine(name: str, capability: str | None) -> dict[str, object]:
    compiler = {"compiler": "gcc-12", "platform": "x86_64", "path": "/usr/bin/g++-12", "links": True}
    toolkit = {"version": f"{RELEASE}.131", "path": "/usr/local/cuda", "nvprune": True, "compilers": [compiler]}
    gpu = {"uuid": f"GPU-{name}", "model": "GPU", "capability": capability, "memory_bytes": 2**35, "driver": "570.86"}
    parts = {"slots": 0, "gpus": [gpu]} if capability else {"slots": 1, "toolkits": [toolkit]}
    common = {"version": "bench", "platform": "x86_64", "isolation": ["bubblewrap"], "features": FEATURES}
    return {"name": name, **common, **parts}


class ProtocolWorker:
    """Simulates a worker with one build slot or, if `capability` is given, a worker with one GPU."""

    def __init__(self, farm: Farm, name: str, capability: str | None = None) -> None:
        self._route = f"workers/{name}"
        self._machine = _machine(name, capability)
        key = secrets.token_hex(16)
        self._claims = Connection(farm, key)
        self._reports = Connection(farm, key)
        self._running: set[int] = set()

    async def register(self) -> None:
        await self._claims.call("PUT", self._route, json.dumps(self._machine).encode())

    async def deregister(self) -> None:
        self.close()
        await self._reports.call("DELETE", self._route)
        self.close()

    def close(self) -> None:
        self._claims.close()
        self._reports.close()

    async def claim(self) -> list[Any]:
        claim = {"running": list(self._running), "accept": 1}
        orders = await self._claims.call("POST", f"{self._route}/claim", json.dumps(claim).encode())
        return list(orders["start"])

    async def finish(self, assignment: Any, facts: dict[str, object] | None = None) -> None:
        route = f"attempts/{assignment['attempt']}"
        output = f"the output of {route}\n".encode()
        result: dict[str, object] = {"state": "passed", "exit_code": 0, **(facts or {})}
        await self._reports.call("POST", f"{route}/log?offset=0", output)
        if assignment["spec"]["kind"] == "build":
            digest = hashlib.sha256(output).hexdigest()
            await self._reports.call("PUT", f"{route}/blobs/{digest}", output)
            artifact = {"path": ARTIFACT, "sha256": digest, "size": len(output), "executable": True}
            result |= {"artifacts": [artifact], "audited": True, "audit": _audit_report()}
        await self._reports.call("POST", f"{route}/result", json.dumps(result).encode())

    async def serve(self, tasks: asyncio.TaskGroup, on_finished: Callable[[], None]) -> None:
        """Claims and finishes jobs forever. Like a real worker, it keeps a claim open while it reports a result."""
        reporting = asyncio.Lock()

        async def work(assignment: Any) -> None:
            # The next job can arrive before the server has acknowledged the previous result.
            async with reporting:
                await self.finish(assignment)
            self._running.remove(assignment["attempt"])
            on_finished()

        while True:
            for assignment in await self.claim():
                self._running.add(assignment["attempt"])
                tasks.create_task(work(assignment))


def submit_tested_run(farm: Farm, project: str, entries: int) -> int:
    """Submits a run in which each entry has a build and a cell in each pool, and returns the run's id."""
    return submit_matrix(farm, tested_matrix(project, entries))


def submit_matrix(farm: Farm, matrix: str) -> int:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("CMakeLists.txt"))
    digest = hashlib.sha256(archive.getvalue()).hexdigest()
    farm.request("PUT", f"sources/{digest}", archive.getvalue())
    request = {"matrix": matrix, "source": {"sha256": digest}}
    return int(farm.call("POST", "runs", request)["id"])


def mixed_fleet(farm: Farm, size: int) -> list[ProtocolWorker]:
    """Returns build workers and GPU workers for each pool, in the same proportions as the jobs of tested_matrix()."""
    kinds = [None, *POOLS.values()]
    return [ProtocolWorker(farm, f"worker{number}", kinds[number % JOBS_PER_ENTRY]) for number in range(size)]


async def run_fleet(fleet: Sequence[ProtocolWorker], jobs: int, stall_s: float = 120) -> None:
    """Registers every worker, and then runs them until `jobs` jobs have finished."""
    try:
        for first in range(0, len(fleet), REGISTRATION_BATCH):
            await asyncio.gather(*(worker.register() for worker in fleet[first:first + REGISTRATION_BATCH]))
        results = asyncio.Semaphore(0)
        async with asyncio.TaskGroup() as tasks:
            serving = [tasks.create_task(worker.serve(tasks, results.release)) for worker in fleet]
            for _ in range(jobs):
                async with asyncio.timeout(stall_s):
                    await results.acquire()
            for task in serving:
                task.cancel()
    except ExceptionGroup as errors:
        require(not errors.subgroup(TimeoutError), f"no job has ended for {stall_s:g} s")
        raise errors.exceptions[0] from None
    finally:
        for worker in fleet:
            worker.close()
