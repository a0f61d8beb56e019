"""Each row of docs/limits.md holds, at its value and one past it, under a cap on memory and processor time."""

import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("limits")

from limits import boxes, images, peers, relay, runs, tasks, trials  # noqa: E402, F401
from limits.elsewhere import ELSEWHERE, BoostTest  # noqa: E402
from limits.probing import CAPS, PRLIMIT, PROBES, SANITIZED, cap, dry_run, write  # noqa: E402
from limits.table import KiB, MiB, bounds_in, rows  # noqa: E402
from support.folders import write_files  # noqa: E402
from support.waiting import DEADLINE_SECONDS  # noqa: E402

ROWS = dict(rows())


@pytest.fixture
def paddock(paddock):
    cap(paddock)
    return paddock


def test_each_row_has_one_test_and_each_test_a_row():
    assert sorted(name for name, _ in rows()) == sorted([*PROBES, *ELSEWHERE])
    assert {name for name, value in ROWS.items() if value.endswith("†")} == set(ELSEWHERE)


def test_the_caps_reach_the_daemons(lab):
    command = lab.start_and_hold()
    for name in ("paddock-controller", "paddock-node", "paddock-relay"):
        lines = Path(f"/proc/{lab.paddock.daemon(name).pid}/limits").read_text().splitlines()
        soft = {line[:25].strip(): line[25:].split()[0] for line in lines}
        assert soft["Max cpu time"].isdigit()
        assert SANITIZED or soft["Max data size"].isdigit()
    lab.gate.set()
    command.wait()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.full] * probe.full) for name, probe in PROBES.items()]
)
def test_a_limit_holds(request, paddock, name):
    probe = PROBES[name]
    subject = request.getfixturevalue(probe.fixture)
    assert bounds_in(ROWS[name])
    for bound in bounds_in(ROWS[name]):
        assert probe.attempt(subject, bound.at) is None, f"{bound.written} was not taken"
        said = probe.attempt(subject, bound.past)
        assert said is not None, f"one past {bound.written} was taken"
        assert probe.says in said if probe.says else bound.is_named_in(said), said


@pytest.mark.parametrize("name", ELSEWHERE)
def test_a_limit_that_is_met_elsewhere_has_the_sources_value_and_its_test(name):
    constant, test = ELSEWHERE[name]
    assert [bound.at for bound in bounds_in(ROWS[name])] == ([constant.value] if constant else [])
    assert test.exists if isinstance(test, BoostTest) else test in PROBES


@pytest.mark.full
@pytest.mark.parametrize(
    "test",
    dict.fromkeys(test for _, test in ELSEWHERE.values() if isinstance(test, BoostTest)),
    ids=lambda test: test.path,
)
def test_those_tests_pass_under_the_caps(paddock, test):
    argv = [PRLIMIT, *CAPS, "--", paddock.programs / test.program, f"--run_test={test.path}"]
    subprocess.run(argv, check=True, timeout=DEADLINE_SECONDS)


# Each of these is within its file's limit, and would break a cap if it were read in the plainest way.


def test_a_long_toml_key_is_not_copied_for_each_item_of_its_list(paddock):
    assert tasks.with_toml(paddock, f"{'k' * 500 * KiB} = [{'1,' * 100_000}]") is None


def test_a_long_yaml_key_is_not_copied_for_each_item_of_its_list(paddock):
    assert tasks.with_yaml(paddock, f"? {'k' * 500 * KiB}\n: [{'1,' * 100_000}]") is None


def test_a_long_row_of_byte_order_marks_is_passed_over_at_once(paddock):
    text = "\ufeff" * (8 * MiB) + tasks.humaneval_line(0)
    assert dry_run(paddock, write(paddock.scratch / "marks.jsonl", text)) is None


def test_a_dockerfiles_arguments_cannot_multiply(paddock):
    copies = " ".join(f"b{number}=$a" for number in range(50_000))
    context = images.context_of(paddock, f"ARG a={'x' * 60 * KiB}\nARG {copies}\n{images.FIRST}")
    assert "Dockerfile:2: its ARGs" in images.read_for_a_build(paddock, context)


def test_a_folder_that_a_solution_deletes_many_times_is_looked_through_once(paddock):
    task = paddock.task(editable=["**"])
    write_files(task / "workspace/a", {str(number): "" for number in range(2000)})
    with (task / "task.toml").open("a") as settings:
        settings.write("[solution]\ndelete = [" + '"a",' * 200_000 + "]\n")
    assert dry_run(paddock, task) is None
