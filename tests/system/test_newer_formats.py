"""What a newer paddock wrote is refused by name, and left as it is. See docs/compatibility.md."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support import frozen

NEWER = 99


def newer_json(file):
    """Also for a file of lines, whose first has the format."""
    file.write_text(re.sub(r'"format": ?\d+', f'"format": {NEWER}, "novelty": 1', file.read_text(), count=1))


def newer_toml(file):
    file.write_text(f"format = {NEWER}\nnovelty = 1\n{file.read_text()}")


def newer_message(file):
    """The format is field 1, and of two the last counts."""
    file.write_bytes((file.read_bytes() if file.exists() else b"") + bytes([0x08, NEWER]))


def newer_database(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA user_version = {NEWER}")


def newer_number(file):
    file.write_text(f"{NEWER}\n")


BOX = "{state}/boxes/project"
# The file, how to make it newer, a command that needs it, what the refusal calls it, and the version that is read.
FORMATS = [
    ("{state}/format", newer_number, "status", "a state folder", 1),
    ("{state}/store.sqlite", newer_database, "status", "a store", 2),
    ("{state}/evidence/{campaign}/head.json", newer_json, "verify {campaign}", "evidence format", 1),
    ("{work}/handover/handover.json", newer_json, "verify ../handover", "evidence format", 1),
    ("{state}/roster", newer_message, "status", "roster", 1),
    ("{state}/config.toml", newer_toml, "prices list", "settings in TOML", 1),
    ("{work}/kinds/called/task.toml", newer_toml, "run ../kinds --agent idle", "settings in TOML", 1),
    ("{work}/agent/agent.toml", newer_toml, "run ../kinds --agent ../agent@lab/small", "settings in TOML", 1),
    ("{work}/campaign.toml", newer_toml, "run ../campaign.toml", "settings in TOML", 1),
    ("{work}/mission.toml", newer_toml, "swarm ../mission.toml --prompt goal", "settings in TOML", 1),
    ("{work}/project/paddock.toml", newer_toml, "box allow example.org", "settings in TOML", 1),
    (f"{BOX}/box.json", newer_json, "box budget 3", "a box's records", 1),
    (f"{BOX}/tasks/1/task.json", newer_json, "box logs 1", "a box's records", 1),
    (f"{BOX}/workflows/1/journal.json", newer_json, "workflow --resume", "a box's records", 1),
    (f"{BOX}/files/checkpoints/1/record", newer_message, "box checkpoint prune --keep 2", "a box's checkpoints", 1),
    (f"{BOX}/files/checkpoints/1/tree", newer_message, "box checkpoint diff 1 2", "a box's checkpoints", 1),
    ("{state}/box-records/project.box", newer_message, "box snapshot list", "the controller's record of a box", 1),
    ("{memory}/index.sqlite", newer_database, "memory index", "a memory's index", 1),
    ("{memory}/choices.json", newer_json, "memory index --budget-usd 3", "a memory's settings", 1),
]


@pytest.fixture
def thawed(paddock, projects):
    """`projects` stops its box afterwards."""
    return frozen.Thawed(frozen.releases()[-1], paddock)


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def changed_since(before):
    return [path for path, content in before.items() if not path.exists() or path.read_bytes() != content]


def assert_refusal(said, file, name, version):
    assert said.status != 0, said
    for words in (file.name, name, f"format {NEWER}"):
        assert words in said.stderr, said
    assert re.search(rf"up to (format )?{version}\b", said.stderr), said
    assert re.search(r"upgrade paddock|(with|or) a newer (paddock|one)", said.stderr), said


@pytest.mark.parametrize(
    ("path", "make_newer", "command", "name", "version"), FORMATS, ids=[row[0].partition("/")[2] for row in FORMATS]
)
def test_a_newer_format_is_refused_by_name_and_nothing_changes(thawed, path, make_newer, command, name, version):
    places = {"state": thawed.state, "work": thawed.work, "memory": frozen.memory_folder(thawed.state, thawed.project)}
    file = thawed.state / path.format(**places, **thawed.runs)
    make_newer(file)
    before = contents(thawed.state, thawed.work)
    said = thawed("--yes", *command.format(**thawed.runs).split(), env={"LAB_KEY": "sk-dummy-for-a-test"})
    assert_refusal(said, file, name, version)
    assert not changed_since(before)


def test_a_newer_ledger_lets_nothing_be_spent(thawed, lab):
    file = thawed.state / "ledger" / f"{thawed.runs['interrupted']}.jsonl"
    newer_json(file)
    thawed.use_provider(lab.provider)
    before = contents(file.parent)
    assert_refusal(thawed("resume", thawed.runs["interrupted"]), file, "the ledger", 2)
    assert not changed_since(before) and not lab.calls()


def test_a_newer_backup_is_not_replaced(thawed):
    folder = thawed.work / "backup"
    thawed("backup", folder, expect=0)
    newer_json(folder / "backup.json")
    before = contents(folder)
    assert_refusal(thawed("backup", folder), folder / "backup.json", "a backup", 1)
    assert not changed_since(before)


@pytest.mark.parametrize("daemon", ["paddock-controller", "paddock-node", "paddock-relay"])
def test_no_daemon_starts_in_a_newer_state_folder(paddock, daemon):
    newer_number(paddock.home / "format")
    said = paddock("--state", paddock.home, program=daemon, stdin=subprocess.DEVNULL)
    assert_refusal(said, paddock.home / "format", "a state folder", 1)
    assert [path.name for path in paddock.home.iterdir()] == ["format"]


def test_a_newer_record_of_a_proxmox_host_is_neither_replaced_nor_removed(modelled):
    site = modelled(flags=["--only", "vm"])
    ours, on_host = site.record_files
    for file, commands in ((ours, ["status", "setup local"]), (on_host, ["setup local", "teardown local --yes"])):
        as_it_was = file.read_text()
        newer_json(file)
        for command in commands:
            assert_refusal(site(*command.split(), expect=None), file, "the record of a Proxmox host", 1)
        assert json.loads(file.read_text())["format"] == NEWER and site.template("qemu")
        file.write_text(as_it_was)


def test_settings_may_say_that_they_are_of_the_first_format(paddock):
    paddock.configure("format = 1\n")
    paddock("prices", "list", expect=0)
    for wrong in ("0", '"1"', "1.5"):
        paddock.configure(f"format = {wrong}\n")
        assert "write `format = 1`" in paddock("prices", "list", expect=2).stderr
