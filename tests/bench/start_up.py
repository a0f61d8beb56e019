"""How long the command takes to do next to nothing."""

import os
import random
import statistics
import time

from measuring import report


def milliseconds_for(argv):
    """By the clock, and of the processor."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, {}, file_actions=quiet), 0)
    taken = time.perf_counter() - began
    assert status == 0
    return taken * 1000, (usage.ru_utime + usage.ru_stime) * 1000


def start_up(paddock, options):
    commands = {flag: [paddock.programs / "paddock", flag] for flag in ("--help", "--version")}
    commands["empty program"] = [paddock.programs / "bench-empty"]
    commands["one with no C++ library"] = [paddock.programs / "bench-bare"]
    times = {name: [] for name in commands}
    for _ in range(options.rounds or 500 * options.scale):
        # A round is about as long as a time slice, so in a fixed order one command would meet most of the pauses.
        for name in random.sample(list(commands), len(commands)):
            times[name].append(milliseconds_for(commands[name]))
    clock, processor = ({name: statistics.median(one[at] for one in times[name]) for name in times} for at in (0, 1))

    def listed(taken):
        return ", ".join(f"{name} {ms:.2f} ms ({ms / taken['empty program']:.2f}x)" for name, ms in taken.items())

    print(f"start-up, in processor time: {listed(processor)}")
    return report("start-up", listed(clock), max(clock.values()) <= 2 * clock["empty program"], "2x")
