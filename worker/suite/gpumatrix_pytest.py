"""Makes pytest run only the cases of one shard or retry, and report them. runner.sh describes the files."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Generator
from xml.etree import ElementTree

import pytest

FOLDER = Path(__file__).parent.parent
# Tells the worker processes of pytest-xdist which call they belong to.
CALL_VARIABLE = "GPUMATRIX_PYTEST_CALL"


def printable(text: str, allowed: str = "") -> str:
    return "".join(char if char.isprintable() or char in allowed else "?" for char in text)


def key_of(node_id: str) -> str:
    suite, _, name = printable(node_id).partition("::")
    return f"{suite}\t{name}"


class Selector:
    """Deselects the cases that belong to other shards, or that have already passed."""

    def __init__(self, call: Path) -> None:
        self.call = call

    # As the outermost wrapper, this sees the cases after every filter of the user and of other plugins.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        yield
        (self.call / "listed").write_text("".join(key_of(item.nodeid) + "\n" for item in items), "utf-8")
        subprocess.run(["bash", str(FOLDER / "runner.sh"), "select", str(self.call)], check=True)
        wanted = Counter((self.call / "selected").read_text("utf-8").splitlines())
        selected: list[pytest.Item] = []
        deselected: list[pytest.Item] = []
        for item in items:
            key = key_of(item.nodeid)
            wanted[key] -= 1
            (selected if wanted[key] >= 0 else deselected).append(item)
        items[:] = selected
        config.hook.pytest_deselected(items=deselected)


class Reporter:
    """Writes the results as JUnit XML, under the names that the cases were listed with."""

    def __init__(self, call: Path) -> None:
        self.call = call
        self.suite = ElementTree.Element("testsuite")
        self.running: dict[str, ElementTree.Element] = {}

    def add(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.nodeid not in self.running:
            suite, name = key_of(report.nodeid).split("\t")
            self.running[report.nodeid] = ElementTree.SubElement(self.suite, "testcase", classname=suite, name=name)
        case = self.running[report.nodeid]
        # A subtest's time is also part of the time of its case.
        if not hasattr(report, "context"):
            case.set("time", str(float(case.get("time", "0")) + getattr(report, "duration", 0)))
        if report.failed:
            ElementTree.SubElement(case, "failure").text = printable(report.longreprtext, "\n\t")
        elif report.skipped and not hasattr(report, "context"):
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
            ElementTree.SubElement(case, "skipped").text = printable(str(reason))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.add(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.add(report)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        # pytest-rerunfailures starts a case again, and only the last result counts.
        if nodeid in self.running:
            self.suite.remove(self.running.pop(nodeid))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        ElementTree.ElementTree(self.suite).write(self.call / "report.xml", encoding="utf-8")
        (self.call / "finished").touch()
        listed = self.call / "listed"
        # It is no error if all cases went to other shards.
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and listed.exists() and listed.stat().st_size > 0:
            session.exitstatus = pytest.ExitCode.OK


def pytest_configure(config: pytest.Config) -> None:
    # A test may run pytest itself, and those cases are not part of the suite.
    runs_no_cases = config.getoption("collectonly") or config.getoption("help")
    if "PYTEST_CURRENT_TEST" in os.environ or runs_no_cases:
        return
    worker = getattr(config, "workerinput", None)
    if worker is None:
        call = tempfile.mkdtemp(dir=FOLDER / "calls")
        os.environ[CALL_VARIABLE] = call
        config.pluginmanager.register(Reporter(Path(call)))
    else:
        # Every worker of pytest-xdist selects the same cases, and the first one records them.
        call = os.environ[CALL_VARIABLE] if worker["workerid"] == "gw0" else tempfile.mkdtemp()
    config.pluginmanager.register(Selector(Path(call)))
