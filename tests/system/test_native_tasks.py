"""What a task.toml can ask for, from the file to the verdict."""

from pathlib import Path

import pytest

from support import images
from support.folders import SHARE, SOLVED, write_files
from support.runner import Paddock, evidence
from support.submitting import submitter, verdicts

EXAMPLE = SHARE / "examples/episodic-memory"


def amend(task: Path, above: str = "", below: str = "") -> Path:
    """What goes `below` is in [grade], unless it begins a table."""
    return write_files(task, {"task.toml": f"{above}\n{(task / 'task.toml').read_text()}{below}\n"})


def test_a_tolerance_forgives_rounding_and_no_more(paddock: Paddock) -> None:
    source = "def double(n): return [{0}]\nfor _ in range(2000): print({0})"
    solution = {"solution.py": source.format(0.333)}
    task = paddock.task("call", solution=solution, cases=[{"args": [1], "returns": [0.333]}])
    amend(task, below="tolerance = 1e-3")
    task = paddock.task("run", solution=solution, run="python3 solution.py", cases=[{"stdout": "0.333\n" * 2000}])
    amend(task, below="relative_tolerance = 0.002")
    agents = [
        submitter(paddock, name, {"solution.py": source.format(n)}) for name, n in [("near", 1 / 3), ("far", 0.335)]
    ]

    trials = paddock.run(task.parent, *agents).trials

    assert (
        sorted((trial["agent"], trial["reason"]) for trial in trials)
        == [("far", "wrong-answer")] * 2 + [("near", "")] * 2
    )


def test_promise_4_a_hidden_file_is_kept_from_the_agent_and_given_back_for_grading(paddock: Paddock) -> None:
    workspace = {"solution.py": "", "private/rate.py": "RATE = 2\n"}
    solution = {"solution.py": "from private.rate import RATE\ndef double(n): return RATE * n\n"}
    script = """
        test -e private && exit
        mkdir private && echo 'RATE = 3' > private/rate.py
        printf 'from private.rate import RATE\\ndef double(n): return RATE * n\\n' > solution.py"""
    paddock.task("shown", editable=["**"], workspace=workspace, solution=solution)
    task = amend(paddock.task("hidden", editable=["**"], workspace=workspace, solution=solution), "hide = ['private']")

    trials = paddock.run(task.parent, paddock.agent(shell=script)).trials

    assert {trial["task"]: trial["status"] for trial in trials} == {"hidden": "passed", "shown": "failed"}


@pytest.mark.each_user
def test_in_a_readonly_task_only_editable_files_and_the_outbox_can_be_written(paddock: Paddock) -> None:
    script = """
        for file in solution.py src/a "$1/metrics.json" README new.py; do
          echo '{}' > "$file" && echo "$file"
        done
        true"""
    task = paddock.task(editable=["solution.py", "src/"], workspace={"solution.py": "", "README": ""})
    amend(task, "readonly = true")
    trial = paddock.run(task, paddock.agent(shell=script, args=["{outbox}"])).trial
    written = evidence(trial, "result.json")["agent_process"]["stdout"]["head"]
    assert written.split() == ["solution.py", "src/a", "/outbox/metrics.json"]


@pytest.mark.parametrize("on_image", [False, True])
def test_a_readonly_task_is_graded_and_shown_as_one(paddock: Paddock, on_image: bool) -> None:
    environment = f'[environment]\nimage = "{images.install(paddock)}"' if on_image else ""
    task = amend(paddock.task(), "readonly = true", environment)
    honest = paddock.agent(shell='touch new.py || printf %s "$1" > solution.py', args=[SOLVED])
    trials = paddock.run(task, honest, "reference", "idle").trials
    assert [trial["status"] for trial in trials] == ["passed", "passed", "failed"]
    assert "writes only what is editable (mounts)" in paddock("show", trials[0]["id"], expect=0).stdout


def test_a_build_or_an_environment_does_not_crowd_a_new_source_file_out(paddock: Paddock) -> None:
    script = """
        mkdir build env src; touch env/pyvenv.cfg
        seq -f build/%g 2600 | xargs touch; seq -f env/%g 2600 | xargs touch
        printf %s "$1" > src/new.py; echo 'from src.new import double' > solution.py"""
    trial = paddock.run(paddock.task(editable=["**"]), paddock.agent(shell=script, args=[SOLVED])).trial
    assert trial["status"] == "passed"
    assert {file["why"] for file in evidence(trial, "submission.json")["dropped"]} == {"too-many"}


def test_the_reference_deletes_files_and_keeps_executable_bits(paddock: Paddock) -> None:
    files = {"workspace": {"old": ""}, "solution": {"tool": "#!/bin/sh\nls\n"}}
    task = paddock.task(editable=["**"], run="./tool", cases=[{"stdin": "", "stdout": "tool\n"}], **files)
    (task / "hidden/solution/tool").chmod(0o755)
    amend(task, below="[solution]\ndelete = ['old']")
    assert verdicts(paddock.run(task, "reference", "idle")) == {"reference": "passed", "idle": "crash"}


def test_agents_see_what_setup_leaves_and_only_graders_what_prepare_leaves(paddock: Paddock) -> None:
    task = paddock.task(
        workspace={"solution.py": "", "lock": "1\n"},
        run="cat solution.py /opt/set-up /opt/prepared",
        cases=[{"stdin": "", "stdout": "/opt/set-up\n1\n2\n"}],
        solution={"solution.py": "/opt/set-up\n"},
    )
    environment = f"""
        [environment]
        image = "{images.install(paddock)}"
        setup = ["mkdir -p /opt", "cp lock /opt/set-up"]
        setup_files = ["lock"]
        prepare = "echo 2 > /opt/prepared" """
    looks = paddock.agent("looks", shell="ls -d /opt/* > solution.py")
    assert verdicts(paddock.run(amend(task, below=environment), looks)) == {"looks": "passed"}


def test_promise_7_a_missing_node_is_the_tasks_fault(paddock: Paddock) -> None:
    task = paddock.task(editable=["a.js"], workspace={}, solution={"a.js": ""}, call="a.js:double")
    amend(task, below=f"[environment]\nimage = '{images.install(paddock)}'")
    trial = paddock.run(task, "idle", expect=1).trial
    assert (trial["status"], trial["reason"]) == ("error", "broken-task")
    assert "`node`" in trial["detail"]


@pytest.mark.full
def test_a_workspace_of_50000_files_reaches_the_agent_and_the_grader(paddock: Paddock) -> None:
    workspace = {f"data/{index // 100}/{index}": f"{index}\n" for index in range(50_000)}
    solution = "import glob\nassert len(glob.glob('data/*/*')) == 50_000\n" + SOLVED
    agent = paddock.agent(python=f"exec({solution!r})\nopen('solution.py', 'w').write({solution!r})")
    assert paddock.run(paddock.task(workspace=workspace), agent).trial["status"] == "passed"


def test_suite_new_writes_tasks_of_each_kind_that_pass_suite_check(paddock: Paddock) -> None:
    made = paddock("suite", "new", "mine/default", "--json", expect=0).json
    assert (made["task"], made["kind"]) == ("default", "python")
    assert all((Path(made["folder"]) / file).is_file() for file in ["task.toml", *made["files"]])
    for kind in ("javascript", "run", "tests"):
        paddock("suite", "new", f"mine/{kind}/", "--kind", kind, expect=0)
    paddock("suite", "check", "mine", expect=0)


def test_suite_new_overwrites_nothing(paddock: Paddock, scratch: Path) -> None:
    write_files(scratch / "used", {"prompt.md": "mine"})
    (scratch / "dangling").symlink_to("nowhere")
    for name in ("used", "used/new/..", "used/prompt.md", "dangling"):
        paddock("suite", "new", name, "--yes", expect=2)
    assert [(path.name, path.read_text()) for path in (scratch / "used").iterdir()] == [("prompt.md", "mine")]
    assert "did you mean `javascript`?" in paddock("suite", "new", "a", "--kind", "javascrpt", expect=2).stderr
    assert not (scratch / "a").exists()


def test_the_worked_example_carries_notes_for_one_agent_and_not_for_the_other(paddock: Paddock) -> None:
    agents = EXAMPLE / "cold-start", EXAMPLE / "episodic-memory"
    trials = paddock.run(EXAMPLE / "payments", *agents, flags=["--model", "demo/scripted"]).trials

    assert [(trial["status"], trial["grading"], trial["label"]) for trial in trials] == [
        ("passed", "sealed", "demo")
    ] * 2
    found = {trial["agent"]: [step["claimed_metrics"]["notes_found"] for step in trial["steps"]] for trial in trials}
    assert found == {"cold-start": [0, 0, 0], "episodic-memory": [0, 1, 2]}


@pytest.mark.full
def test_the_worked_example_passes_suite_check(paddock: Paddock) -> None:
    paddock("suite", "check", EXAMPLE / "payments", expect=0)


def test_show_gives_a_failed_tests_report_as_lines(paddock: Paddock) -> None:
    files = {
        "task.toml": 'editable = ["a.py"]\n[grade]\ntests = "python3 -m pytest"\n',
        "prompt.md": "Set N to 2.\n",
        "workspace/a.py": "N = 1\n",
        "hidden/solution/a.py": "N = 2\n",
        "hidden/tests/test_a.py": "from a import N\ndef test_n():\n    assert N == 2\n",
    }
    paddock.run(write_files(paddock.scratch / "task", files), "idle")
    assert "def test_n():" in [line.strip() for line in paddock("show", "task", expect=0).stdout.splitlines()]
