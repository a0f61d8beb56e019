"""A box's life, and the tasks of the real `basic` agent in it, against a scripted provider."""

import json
import signal
import threading
import tomllib

import pytest

from support.boxes import last_prompt, obey
from support.folders import files_holding
from support.lab import CALL_MICRO_USD
from support.pane import Pane
from support.team import Team, write
from support.waiting import wait_for

BASIC = ("--agent", "basic@lab/small")
NO_PORTS = "[network]\nports = []\n"


@pytest.fixture
def project(projects):
    return projects({"paddock.toml": NO_PORTS, "notes.txt": "one\n"})


def held_task(project, *flags):
    """Returns once the agent has written a file, and waits for the model's last word."""
    gate = threading.Event()
    provider = project.script_model(lambda request: obey(request, gate=gate))
    command = project.start("run", *BASIC, *flags, "echo half > done.txt")
    provider.wait_for_requests(2)
    return command, gate


def watchers(paddock):
    return [process for process in paddock.processes() if process.watches_a_task]


@pytest.mark.each_user
def test_one_command_is_the_whole_set_up_and_the_project_is_untouched_until_a_pull(projects):
    project = projects({"notes.txt": "one\n", "src/deep/a.txt": "a\n"}, name="My Project")
    provider = project.script_model(obey)
    ran = project("run", *BASIC, "echo two >> notes.txt; echo $((6 * 7))")

    assert "Task 1 finished" in ran.stdout and "notes.txt" in ran.stdout
    assert "\n  42\n" in ran.stderr and "paddock box review" in ran.stderr
    assert "paddock-memory search" in json.dumps(provider.requests[0].body)
    assert sorted(path.name for path in project.folder.iterdir()) == ["notes.txt", "src"]
    assert project.read("notes.txt") == "one\n"

    task = project("run", "--continue", "--json", "rm src/deep/a.txt", cwd=project.folder / "src/deep").json
    assert (task["number"], task["changed"], task["model"]) == (2, ["src/deep/a.txt"], "lab/small")
    assert provider.requests[2].turn == 2, "the first task's two answers were sent again"
    listed = project.listed()
    assert (listed["name"], listed["state"], listed["spent_micro_usd"]) == ("my-project", "running", 4 * CALL_MICRO_USD)
    assert all(text in project("logs", "1").stdout for text in ("tool call: bash", "The agent's output", "42"))

    project("stop")
    assert project.listed()["state"] == "stopped"
    project("pull", "notes.txt")
    assert project.read("notes.txt") == "one\ntwo\n"
    refused = project("destroy", expect=2)
    assert "src/deep/a.txt" in refused.stderr and "notes.txt" not in refused.stderr
    project("destroy", "--yes")
    assert project("list", "--json").json["boxes"] == []
    assert project.sh("cat src/deep/a.txt") == "a\n"
    assert project("budget", "--json").json["spent_micro_usd"] == 0


def test_promise_1_a_box_has_only_a_stand_in_key_which_ends_with_its_task(paddock, project):
    provider = project.script_model(obey)
    project.write({"lab.txt": provider.key})
    (project.folder / "lab.txt").chmod(0o600)
    paddock.configure(provider.config().replace("env:LAB_KEY", f"file:{project.folder}/lab.txt"))
    project("run", *BASIC, 'cat /proc/$PPID/environ /proc/self/environ > ~/seen; echo "$BASIC_URL $BASIC_KEY" > ~/way')
    assert provider.requests[0].key == provider.key
    seen = project.sh("cat ~/seen; env; cat * ~/.basic-history.json /tmp/paddock/*")
    assert "BASIC_KEY=" in seen and provider.key not in seen
    assert not files_holding(paddock.home / "boxes", provider.key)

    body = json.dumps({"model": "small", "max_tokens": 5, "messages": [{"role": "user", "content": "x"}]})
    call = """read url key < ~/way; curl -so /dev/null -w %{http_code} -H "x-api-key: $key" -d "$0" $url/v1/messages"""
    assert project("exec", "--", "sh", "-c", call, body).stdout == "401"
    assert len(provider.requests) == 2
    assert "has a provider's key" in project("run", f"use {provider.key}", expect=2).stderr


def test_promise_3_the_cap_lasts_across_tasks_and_restarts_until_it_is_raised(project):
    project.script_model(lambda request: obey(request, output_tokens=4000))
    project.write({"paddock.toml": "budget_usd = 0.12\n" + NO_PORTS})
    first = project("run", *BASIC, "--json", "true").json
    project("stop")
    second = project("run", "--json", "true", expect=1).json
    budget = project("budget", "--json").json
    assert second["status"] == "budget"
    assert budget["spent_micro_usd"] == first["cost_micro_usd"] == 40_040 and second["cost_micro_usd"] == 0

    assert project("budget", "1", "--json").json["cap_micro_usd"] == 1_000_000
    assert project("run", "--json", "true").json["status"] == "finished"
    capped = project("run", "--json", "--budget-usd", "0.01", "true", expect=1).json
    assert capped["status"] == "budget" and capped["cost_micro_usd"] <= 10_000


def test_a_task_outlives_its_command_and_its_watcher_and_is_closed_all_the_same(paddock, project):
    command, gate = held_task(project)
    wait_for(lambda: watchers(paddock), "the watcher")
    command.signal(signal.SIGKILL)
    assert "task 1 is still running" in project("run", "true", expect=2).stderr
    assert "task 1 is running" in project("stop", expect=2).stderr
    for watcher in watchers(paddock):
        watcher.kill()
    gate.set()
    task = project("logs", "--follow", "--json").json
    assert (task["status"], task["changed"], task["cost_micro_usd"]) == ("finished", ["done.txt"], 2 * CALL_MICRO_USD)

    assert project("run", "--detach", "--json", "touch other").json["status"] == "running"
    record = project.state / "tasks/2/task.json"
    wait_for(lambda: json.loads(record.read_text())["changed"] == ["other"], "the task to be closed, with no command")


@pytest.mark.parametrize("how", ["Ctrl-C", "cancel", "stop"])
def test_an_interrupted_task_keeps_its_changes(project, how):
    command, _ = held_task(project, "--json")
    if how == "Ctrl-C":
        wait_for(lambda: "$ echo half" in command.stderr, "the agent's output")
        command.signal(signal.SIGINT)
    else:
        project(how, "--yes")
    ended = command.wait()
    assert (ended.status, ended.json["status"], ended.json["changed"]) == (1, "interrupted", ["done.txt"]), ended


def test_an_agent_is_ended_at_its_timeout_and_its_output_stays_text(paddock, project):
    agent = paddock.agent(shell=r"printf '\033]0;title\007\033[31mred\n'; exit 3")
    failed = project("run", "--agent", agent, "x", expect=1)
    assert "status 3" in failed.stdout and "red" in failed.stderr and "\x1b" not in failed.stderr
    assert "cannot continue" in project("run", "--continue", "x", expect=2).stderr

    project("exec", "--detach", "--", "sleep", "1000")
    sleeper = paddock.agent("sleeper", shell="exec sleep 1000")
    assert "sleep 1000" in project("run", "--agent", sleeper, "x", expect=2).stderr, "it asks before it restarts"
    task = project("run", "--agent", sleeper, "--timeout", "1s", "--yes", "--json", "x", expect=1).json
    assert (task["number"], task["status"]) == (2, "timeout")


def test_an_interactive_agent_is_left_and_picked_up_again(paddock, project):
    provider = project.script_model(obey)
    assert "no terminal" in project("run", *BASIC, expect=2).stderr
    pane = Pane(paddock, project.folder)
    try:
        pane.enter("paddock box run --agent basic@lab/small --interactive --detach 'touch first'; paddock box attach")
        pane.wait_for("Done.")
        pane.wait_for_prompt(">")
        pane.press("C-d")
        pane.wait_for_prompt()
        pane.clear()
        pane.enter("paddock box run --continue")
        pane.wait_for("Type a prompt")
        pane.enter("touch second")
        pane.wait_for("Done.")
        pane.wait_for_prompt(">")
        pane.press("C-d")
        pane.wait_for("Task 2 finished")
    finally:
        pane.close()
    assert [task["changed"] for task in project("tasks", "--json").json["tasks"]] == [["first"], ["second"]]
    assert (provider.requests[2].turn, last_prompt(provider.requests[2])) == (2, "touch second")


def test_init_guesses_and_never_overwrites(projects):
    project = projects({"package.json": '{"scripts": {"test": "vitest"}}', "package-lock.json": "{}"})
    assert "did you mean `qemu`" in project("init", "--driver", "qemo", expect=2).stderr
    project("init", "--agent", "codex")
    written = tomllib.loads(project.read("paddock.toml"))
    assert (written["setup"], written["test"], written["agent"]) == ("npm ci", "npm test", "codex")
    assert written["network"]["allow"] == ["registry.npmjs.org"]
    project.write({"paddock.toml": "# Mine.\nsetpu = 'x'\n"})
    assert "exists already" in project("init", expect=2).stderr
    assert "paddock.toml:2: unknown key" in project("start", expect=2).stderr
    assert "too much to give an agent" in project("start", cwd=project.paddock.env["HOME"], expect=2).stderr
    assert project("list", "--json").json["boxes"] == []


def test_what_paddock_toml_opens_takes_effect_only_once_it_is_agreed_to(projects):
    project = projects({"paddock.toml": NO_PORTS + "allow = ['one.invalid']\n", ".env": "SECRET=1\n"})
    assert "reach one.invalid" in project("start", expect=2).stderr
    assert project("list", "--json").json["boxes"] == []
    project("start", "--yes")

    wider = "budget_usd = 500\n" + NO_PORTS + "allow = ['one.invalid', 'two.invalid']\n[sync]\ninclude = ['.env']\n"
    project("exec", "--", "sh", "-c", 'printf %s "$0" > paddock.toml', wider)
    project("pull", "--yes")
    asked = project("exec", "--", "true", expect=2).stderr
    assert all(text in asked for text in ("two.invalid", "$500", ".env")) and "one.invalid" not in asked
    project("sync", expect=None)
    listed = project.listed()
    assert (listed["allowed_hosts"], listed["cap_micro_usd"]) == (["one.invalid"], 5_000_000)

    project.write({"paddock.toml": NO_PORTS})
    assert project("exec", "--", "test", "-e", ".env", expect=None).status == 1
    assert project.listed()["allowed_hosts"] == []

    project("budget", "1")
    project.write({"paddock.toml": "budget_usd = 4.99\n" + NO_PORTS})
    assert "spend up to $4.99" in project("start", expect=2).stderr


def test_setup_runs_in_the_box_once_and_again_when_it_changes_or_has_failed(project):
    project.write({"paddock.toml": "setup = 'echo ran >> ~/setups; test -e ready'\n" + NO_PORTS})
    assert "setup failed with status 1" in project("start", expect=1).stderr
    assert project.sh("wc -l < ~/setups") == "1\n"
    project.write({"ready": ""})
    project("start")
    project("stop")
    project("start")
    assert project.sh("wc -l < ~/setups") == "2\n"
    project.write({"paddock.toml": "setup = ['cd ~', 'echo new > setups # a comment']\n" + NO_PORTS})
    assert project.sh("cat ~/setups") == "new\n"
    assert not list(project.paddock.scratch.glob("user/setups"))


def test_a_clone_and_a_snapshot_keep_all_that_the_box_had(project):
    project.sh("echo installed > ~/tool; echo two >> notes.txt")
    project("snapshot", "take", "good")
    project("clone", "other")
    project.write({"later.txt": "mine\n"})
    project("sync")
    project.sh("rm ~/tool notes.txt")

    assert project("exec", "--box", "other", "--", "sh", "-c", "cat ~/tool notes.txt").stdout == "installed\none\ntwo\n"
    assert [file["path"] for file in project("review", "--box", "other", "--json").json["files"]] == ["notes.txt"]
    assert "already" in project("clone", "other", expect=2).stderr

    project("snapshot", "rollback", "good", expect=2)
    project("snapshot", "rollback", "good", "--yes")
    assert project.sh("cat ~/tool") == "installed\n"
    changes = [(file["path"], file["status"]) for file in project("review", "--json").json["files"]]
    assert changes == [("notes.txt", "modified")], "the file that was synced later does not look deleted"
    pinned = next(one for one in project("checkpoint", "list", "--json").json["checkpoints"] if one["pinned"])
    project("checkpoint", "prune", pinned["id"], "--yes")
    assert "has been pruned" in project("snapshot", "rollback", "good", "--yes", expect=1).stderr
    project("snapshot", "remove", "good")
    assert project("snapshot", "list", "--json").json["snapshots"] == []
    assert "vzdump" in project("backup", expect=2).stderr


def test_a_box_moves_to_another_node_with_its_files(cluster, project):
    cluster.init()
    cluster.add_node("first")
    cluster.add_node("second")
    project.write({"paddock.toml": "node = 'first'\n" + NO_PORTS})
    project.sh("echo kept > ~/tool")
    project("migrate", "nowhere", expect=2)
    assert (project.listed()["node"], project.listed()["state"]) == ("first", "running")
    project("migrate", "second")
    assert (project.listed()["node"], project.sh("cat ~/tool")) == ("second", "kept\n")
    project("stop")


def test_a_swarm_changes_the_box_and_its_result_is_pulled_like_any_other(paddock, projects):
    team = Team(paddock)
    project = projects({"paddock.toml": NO_PORTS, "old/notes.txt": "one\n"}, name="boxed")
    project.sh("echo unpulled > draft")
    team.commands = {"build": write("run me", "#!/bin/sh\n") + "; chmod +x 'run me'; cp draft copy; rm -r old"}
    flags = ("--prompt", "Reach the goal.", "--model", "lab/small", "--json")
    with team.provider:
        run = paddock("swarm", "pipeline", "--box", *flags, cwd=project.folder, expect=0).json["run"]
    assert not (project.folder / "copy").exists()
    assert project.sh("./'run me' && cat copy && rm copy && ls") == "unpulled\ndraft\npaddock.toml\nrun me\n"
    paddock("swarm", "--resume", run, expect=0)
    pulled = project("pull", "--json").json["files"]
    assert sorted(file["path"] for file in pulled) == ["draft", "old/notes.txt", "run me"]


@pytest.mark.parametrize(("model", "said"), [("lab/small", "LAB_KEY"), ("lab/unheard-of", "unheard-of")])
def test_a_swarm_that_cannot_run_makes_no_box(paddock, project, model, said):
    with Team(paddock).provider:
        del paddock.env["LAB_KEY"]
        flags = ("--prompt", "Reach the goal.", "--model", model)
        assert said in paddock("swarm", "pipeline", "--box", *flags, cwd=project.folder, expect=2).stderr
    assert project("list", "--json").json["boxes"] == []
