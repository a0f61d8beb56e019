"""What each release left behind keeps working, and so do its commands, flags and JSON. See docs/compatibility.md."""

import re
import tarfile

import pytest

from support import frozen
from support.folders import REPOSITORY, SOLVED
from support.frozen import Thawed, breaks_of_answer, breaks_of_row, breaks_of_shape, keys_added, shape_of
from support.lab import ALL_DONE, CALL_MICRO_USD, HALF_DONE, statuses
from support.runner import evidence

STALE = "these are not frozen: see 'Freezing' in docs/compatibility.md"


@pytest.fixture(params=frozen.releases(), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def thawed(release, paddock, projects):
    """`projects` stops its box afterwards."""
    return Thawed(release, paddock)


def test_every_command_argument_and_flag_of_this_version_is_frozen(paddock):
    release = frozen.release_of(paddock)
    assert release in frozen.releases(), "run tests/frozen/freeze.py"
    then = {row["command"]: row["words"] for row in frozen.read(release, "commands.json")}
    added = [
        f"{command} {word}"
        for command, words in frozen.grammar_of(paddock).items()
        for word in words
        if word not in then.get(command, [])
    ]
    assert not added, STALE


def test_the_manual_names_just_the_commands_whose_json_is_not_frozen(paddock):
    release = frozen.release_of(paddock)
    commands = {row["command"] for row in frozen.read(release, "commands.json")}
    leaves = commands - {command.rpartition(" ")[0] for command in commands}
    asked = [" ".join(row["args"]) for name in ("answers.json", "shapes.json") for row in frozen.read(release, name)]
    missing = {leaf for leaf in leaves if not any(f"{line} ".startswith(f"{leaf} ") for line in asked)}

    page = (REPOSITORY / "docs/compatibility.md").read_text()
    named = set(re.findall(r"`(.+?)`", re.search(r"^- The JSON of (.+?)\.$", page, re.MULTILINE | re.DOTALL)[1]))
    assert missing == {leaf for leaf in leaves if named & {leaf, leaf.split()[0]}} and "tui" in missing


def test_nothing_frozen_expires(release):
    with tarfile.open(release / "state.tar.gz") as archive:
        assert not [it.name for it in archive if it.isfile() and b"CERTIFICATE" in archive.extractfile(it).read()]


def assert_frozen(thawed, rows, breaks_of):
    """Nothing that the release answered has broken, and if it is this version, it answers nothing more."""
    answers = [(" ".join(row["args"]), row, thawed.answer(row)) for row in rows]
    assert [f"{asked}: {found}" for asked, row, now in answers for found in breaks_of(row, now)] == []
    if thawed.release == frozen.release_of(thawed.paddock):
        shapes = [(asked, row.get("shape") or shape_of(row["answer"]), now) for asked, row, now in answers]
        assert [f"{asked}: {key}" for asked, shape, now in shapes for key in keys_added(shape, now)] == [], STALE


@pytest.mark.each_user
def test_what_was_stored_gives_the_same_answers(thawed):
    rows = thawed.read("answers.json")
    assert_frozen(thawed, rows, lambda row, now: breaks_of_answer(row["answer"], now))
    assert len(rows) > 20


def test_every_json_key_keeps_its_type_and_still_has_a_value(thawed, lab):
    thawed.use_provider(lab.provider)
    rows = thawed.read("shapes.json")
    assert_frozen(thawed, rows, breaks_of_row)
    assert len(rows) > 50


def test_a_handover_verifies_where_nothing_else_of_its_run_is(thawed):
    (row,) = [row for row in thawed.read("answers.json") if "--signer" in row["args"]]
    elsewhere = {"PADDOCK_HOME": str(thawed.work / "nowhere")}
    answer = thawed(*row["args"], "--json", env=elsewhere, expect=0).json
    assert (answer["verdict"], answer["run"]) == ("intact", thawed.runs["campaign"])
    assert {total["entrant"]: total["passed"] for total in answer["totals"]} == {"reference": 3, "idle": 0}


def test_every_command_argument_and_flag_is_still_accepted(release, paddock):
    commands = frozen.read(release, "commands.json")
    for row in commands:
        # A command line is parsed whole before the help is printed, and nothing else is then done.
        said = paddock(*row["command"].split(), *row["words"], "--help")
        assert said.status == 0, f"paddock {row['command']}: {said}"
    assert len(commands) > 80 and paddock("run", "--no-such-flag", "--help").status == 2


def test_the_same_tasks_have_the_same_hashes_and_verdicts(thawed):
    def verdicts(finished):
        kept = "task", "entrant", "task_hash", "submission_hash", "status", "reason", "score", "tests"
        return [[trial[key] for key in kept] for trial in finished.trials]

    then = thawed("report", thawed.runs["campaign"], "--json", expect=0)
    assert verdicts(thawed("run", "../campaign.toml", "--json", expect=0)) == verdicts(then) and len(then.trials) == 6
    regraded = thawed("regrade", thawed.runs["campaign"], "--json", expect=0).json["regrade"]
    assert (regraded["regraded"], regraded["changed"]) == (6, [])


@pytest.mark.each_user
def test_an_interrupted_run_resumes_with_its_bill_and_its_chain(thawed, lab):
    run = thawed.runs["interrupted"]
    thawed.use_provider(lab.provider)
    lab.gate.set()
    before = thawed("report", run, "--json", expect=0)
    assert statuses(before) == HALF_DONE

    # The cap is on the whole run, so this shows that the ledger was read.
    spent = before.json["cost_micro_usd"]
    thawed("resume", run, "--budget-usd", f"{spent / 1e6:.6f}", expect=1)
    assert spent >= 2 * CALL_MICRO_USD and not lab.calls()

    after = thawed("resume", run, "--budget-usd", 1, "--json", expect=0)
    assert statuses(after) == ALL_DONE and lab.calls() == {"held": 1, "last": 1}
    assert after.json["cost_micro_usd"] == spent + 2 * CALL_MICRO_USD
    assert thawed("verify", run, "--json", expect=0).json["verdict"] == "intact"

    old, new = after.trials[0], after.trials[-1]
    # What isolation.json holds depends on the host.
    for name in ("spec", "trajectory", "calls", "submission", "grade", "result", "manifest"):
        assert not breaks_of_shape(shape_of(evidence(old, f"{name}.json")), evidence(new, f"{name}.json")), name


@pytest.mark.each_user
def test_a_box_has_its_work_and_rolls_back_to_a_checkpoint_and_to_a_snapshot(thawed):
    def files():
        return thawed("box", "exec", "--", "sh", "-c", "ls; cat solution.py", expect=0).stdout

    assert files() == f"notes.txt\npaddock.toml\nsolution.py\n{SOLVED}"
    thawed("box", "checkpoint", "rollback", "1", "--yes", expect=0)
    assert files().startswith("README.md\npaddock.toml\nsolution.py\n") and "NotImplementedError" in files()
    thawed("box", "snapshot", "rollback", "whole", "--yes", expect=0)
    assert files() == f"README.md\npaddock.toml\nsolution.py\n{SOLVED}"

    assert (thawed.project / "solution.py").read_text() == SOLVED
    thawed("box", "pull", "--undo", expect=0)
    assert "NotImplementedError" in (thawed.project / "solution.py").read_text()


def test_a_break_is_seen_and_an_addition_is_none():
    then = {"rows": [{"n": 1, "ok": True, "detail": "a"}], "gone": None}
    now = {"rows": [{"n": "1", "ok": 1, "detail": "b", "new": 0}]}
    assert breaks_of_shape(shape_of(then), now) == [
        "$.gone has gone",
        "$.rows[].n was number, and is string",
        "$.rows[].ok was boolean, and is number",
    ]
    assert len(breaks_of_answer(then, now)) == 3 and breaks_of_answer({"rows": [1]}, {"rows": []})
    assert not breaks_of_answer(then, then | {"new": 1})


def test_a_value_that_is_never_given_any_more_is_a_break_and_a_new_key_is_noticed():
    row = {"shape": shape_of({"rows": [{"n": 1}], "names": ["a"], "notes": ["a"], "unknown": None})}
    blank = {"rows": [{"n": None}], "names": [], "notes": [], "unknown": None}
    assert breaks_of_row(row, blank) == ["$.rows[].n had a value, and has none", "$.names[] had a value, and has none"]
    assert not breaks_of_row(row | {"may_be_blank": True}, blank)

    grown = {"rows": [{"n": None, "new": 1}, {"n": 2, "new": 1}], "names": ["b"], "notes": [], "unknown": {"a": 1}}
    assert (breaks_of_row(row, grown), keys_added(row["shape"], grown)) == ([], ["$.rows[].new"])
