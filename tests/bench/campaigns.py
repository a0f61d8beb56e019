"""What a long run costs its controller."""

import os
from dataclasses import dataclass
from pathlib import Path

from measuring import report

from support.cluster import Cluster
from support.runner import Paddock

TASKS = 100
# It starts no interpreter, so that 100,000 trials fit in an hour.
QUICK_TASK = {"run": "false", "cases": [{"stdout": "never"}]}


@dataclass
class Cost:
    milliseconds_a_trial: float
    peak_megabytes: float


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def controller_cost(programs, folder, trials):
    """Of `idle`, in a new state folder. The controller is a service, so that it is still there to be measured."""
    folder.mkdir(mode=0o755)
    paddock = Paddock(programs, folder)
    suite = [paddock.task(f"task-{number}", **QUICK_TASK) for number in range(TASKS)][0].parent
    cluster = Cluster(paddock).init()
    try:
        pid = cluster.controller.process.pid
        before = cpu_seconds(pid)
        paddock("run", suite, "--agent", "idle", "--attempts", trials // TASKS, expect=0, seconds=max(trials, 3600))
        seconds = cpu_seconds(pid) - before
        peak = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM"))
        assert paddock("status", "--json").json["failed"] == trials
    finally:
        cluster.controller.stop()
        paddock.close()
    return Cost(seconds * 1000 / trials, int(peak.split()[1]) * 1024 / 1e6)


def campaign(paddock, options):
    paddock.scratch.chmod(0o755)
    few, many = 1000 * options.scale, 10_000 * options.scale
    short, long = (controller_cost(paddock.programs, paddock.scratch / str(n), n) for n in (few, many))
    ratio = long.milliseconds_a_trial / short.milliseconds_a_trial
    figures = (
        f"{long.milliseconds_a_trial:.2f} ms of the controller's CPU a trial in {many:,}, "
        f"{short.milliseconds_a_trial:.2f} ms in {few:,}, {ratio:.2f}x; {long.peak_megabytes:.0f} MB at its peak"
    )
    most = 200 * options.scale
    return report("campaign", figures, ratio <= 1.2 and long.peak_megabytes < most, f"1.2x, {most} MB")
