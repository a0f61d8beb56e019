"""The rows marked †: each has a test that meets it at a setting of its own, and its value is read from the source."""

import math
import re
from dataclasses import dataclass

from limits.table import GiB, KiB, MiB
from support.folders import REPOSITORY


@dataclass(frozen=True)
class Constant:
    file: str
    after: str  # A pattern for the text before it.

    @property
    def value(self):
        text = (REPOSITORY / self.file).read_text()
        [product] = re.findall(rf"{self.after}([\w' *]+)[;,}}]", text)
        units = {"KiB": KiB, "MiB": MiB, "GiB": GiB}
        return math.prod(units.get(factor) or int(factor) for factor in product.replace("'", "").split(" * "))


def named(file, name):
    return Constant(file, rf"\b{name} = ")


@dataclass(frozen=True)
class BoostTest:
    program: str
    file: str
    path: str  # As --run_test takes it.

    @property
    def exists(self):
        return re.search(rf"\({self.path.rpartition('/')[2]}[,)]", (REPOSITORY / "tests" / self.file).read_text())


def conformance(case):
    return BoostTest("test-conformance", "node-agent/conformance/limits_test.cpp", case)


RELAY = "relay/server/settings.hpp"
MEMORY_OF_A_TRY = BoostTest(
    "test-relay", "relay/requests_test.cpp", "requests/a_try_cannot_pin_more_than_its_share_of_memory"
)
FRAMES = BoostTest("test-actors", "actors/parsing_test.cpp", "frames_survive_being_cut_anywhere")

# A test that is a row's name is that row's probe, which runs the same code.
ELSEWHERE = {
    "Memory": (None, conformance("memory_is_limited_for_all_processes_together")),
    "Processes and threads": (None, conformance("processes_are_limited")),
    "Disk": (None, conformance("the_disk_limit_covers_every_writable_folder_together")),
    "Output": (None, conformance("output_is_limited")),
    "Tests that are read from a test command": (
        named("node-agent/judge/runners/outcomes.hpp", "max_test_outcomes"),
        BoostTest("test-node", "node-agent/rules/runners_test.cpp", "results_are_bounded_data"),
    ),
    "Retries of a trial after our own faults": (
        named("controller/scheduler/scheduler.hpp", "max_retries"),
        BoostTest(
            "test-daemon", "controller/daemon/scheduler_test.cpp", "a_retry_goes_first_and_there_are_at_most_two"
        ),
    ),
    "Retries of a trial after the loss of its controller, node or relay": (
        named("controller/scheduler/scheduler.hpp", "max_excused_retries"),
        BoostTest("test-daemon", "controller/daemon/scheduler_test.cpp", "there_are_at_most_ten_excused_retries"),
    ),
    "Members of a cluster": (
        named("controller/cluster/roster.hpp", "max_members"),
        BoostTest("test-daemon", "controller/daemon/roster_test.cpp", "rosters/a_full_cluster_takes_no_new_member"),
    ),
    "A try's open requests": (named(RELAY, "open_request_bytes"), MEMORY_OF_A_TRY),
    "A try's recorded traffic": (named(RELAY, "transcript_bytes"), MEMORY_OF_A_TRY),
    "Requests to a provider in a minute": (
        None,
        BoostTest(
            "test-relay",
            "relay/pace_test.cpp",
            "pace_of_calls/requests_are_spread_evenly_and_idle_time_saves_up_no_burst",
        ),
    ),
    "Tokens to a provider in a minute": (
        None,
        BoostTest("test-relay", "relay/pace_test.cpp", "pace_of_calls/no_minute_has_more_than_its_tokens"),
    ),
    "Connections to the relay that have shown no key": (
        named(RELAY, "strangers"),
        BoostTest("test-relay", "relay/port_test.cpp", "a_flood_from_one_address_displaces_only_itself"),
    ),
    "Log lines about those in a minute": (
        named("relay/server/lobby.hpp", "lines_a_minute"),
        BoostTest("test-relay", "relay/port_test.cpp", "strangers_get_ten_lines_a_minute_and_the_rest_are_counted"),
    ),
    "Connections through a box's proxy": (
        named("controller/network/proxy/egress_proxy.hpp", "connections"),
        BoostTest("test-network", "controller/network/proxy_test.cpp", "connections_are_bounded_in_number"),
    ),
    "Ended sessions that a box remembers": (
        named("actors/base/box_layout.hpp", "max_ended_sessions"),
        BoostTest("test-box-agent", "box-agent/door_test.cpp", "only_the_sessions_that_ended_last_are_remembered"),
    ),
    "A message from a sandbox's guest": (named("actors/base/sandbox_layout.hpp", "max_frame_bytes"), FRAMES),
    "A message between a command and the controller": (
        named("actors/proto/control_frames.hpp", "max_control_frame_bytes"),
        FRAMES,
    ),
    "An upload by `--host`": (
        Constant("controller/remote/upload.cpp", r"upload_limits\{[\d']+, "),
        "A task's folder",
    ),
    "Files and folders of an upload": (
        Constant("controller/remote/upload.cpp", r"upload_limits\{"),
        "Files and folders in a task",
    ),
}
