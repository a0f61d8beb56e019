"""Limits that an agent or its code meets in a trial."""

import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest

from limits.probing import append, limit, padded, path_of_bytes, write
from limits.table import MiB
from support import images
from support.folders import SOLVED, in_steps, to_toml, write_files
from support.harbor import write_harbor_task
from support.repositories import Repository
from support.runner import evidence, evidence_text


def trial_of(paddock, script, task=None, **settings):
    """The script may use `fill FILE BYTES`."""
    script = f'fill() {{ head -c "$2" /dev/zero | tr "\\0" x > "$1"; }}\n{script}'
    task = task or paddock.task(editable=["**"], cases=[{"args": [1], "returns": 2}])
    return paddock.run(task, paddock.agent(shell=script, **settings), expect=None).trial


def with_image(paddock):
    return images.NAME if (paddock.home / "images").exists() else images.install(paddock)


def why_dropped(paddock, script):
    return " ".join(edit["why"] for edit in evidence(trial_of(paddock, script), "submission.json")["dropped"]) or None


@limit("Levels of folders on an image whose disk is counted by polling", says="disk-limit", full=True)
def counted_depth(paddock, depth):
    """No overlay can be made of a ramfs for another uid, so the image is copied. The agent waits for a count to read
    its deepest folder."""
    if os.getuid() != 0:
        pytest.skip("needs root")
    task = paddock.task(f"of{depth}")
    append(task / "task.toml", f'[environment]\nimage = "{with_image(paddock)}"\n')
    script = """
        mkdir -p "$1" && touch -a -d @0 "$1" || exit
        while [ "$(stat -c %X "$1")" = 0 ]; do sleep 0.1; done
        printf %s "$2" > solution.py"""
    agent = paddock.agent(shell=script, args=["/d" * depth, SOLVED])
    on_ramfs = 'mount -m -t ramfs -o mode=700 none "$PADDOCK_HOME" && cp -a "$0" "$PADDOCK_HOME" && exec "$@"'
    run = [paddock.programs / "paddock", "run", task, "--agent", agent, "--json"]
    options = {"program": shutil.which("unshare"), "env": {"PADDOCK_HOME": str(paddock.scratch / f"ram{depth}")}}
    trial = paddock("--mount", "sh", "-c", on_ramfs, paddock.home / "images", *run, expect=0, **options).trial
    return None if trial["status"] == "passed" else trial["reason"]


@limit("Mounts of a read-only task", full=True)
def mounts(paddock, count):
    # The workspace and its one folder take one each.
    files = {f"{number % 2 * 'deeper/'}{number}.txt": "" for number in range(count - 2)}
    task = paddock.task(editable=["**/*.py"], workspace=files)
    write(task / "task.toml", "readonly = true\n" + (task / "task.toml").read_text())
    trial = trial_of(paddock, "for file in 0.txt deeper/1.txt deeper/new.py; do touch $file && echo $file; done", task)
    if trial["status"] == "error":
        assert (trial["reason"], trial["retries"]) == ("broken-task", 0)
        return trial["detail"]
    assert evidence(trial, "result.json")["agent_process"]["stdout"]["head"] == "deeper/new.py\n"


@limit("`{prompt}` as an argument", says="at most 128 KiB")
def argument(paddock, size):
    trial = trial_of(paddock, "", paddock.task(prompt="p" * size), args=["{prompt}"])
    if trial["status"] == "error":
        return trial["detail"]
    assert evidence(trial, "result.json")["agent_process"]["ending"] == "exited"


@limit("A submission", says="too-large", full=True)
def submission_bytes(paddock, size):
    return why_dropped(paddock, f"fill data {size}")


@limit("Files of a submission", says="too-many")
def submission_files(paddock, count):
    return why_dropped(paddock, f"seq {count} | xargs touch")


@limit("The depths of a submission's files, added up", says="too-many", full=True)
def submission_folders(paddock, total):
    depth = 100
    files, rest = divmod(total, depth)
    last = f"touch {'d/' * rest}last" if rest else ""
    return why_dropped(paddock, f"mkdir -p {'d/' * depth}; (cd {'d/' * depth}; seq {files} | xargs touch); {last}")


@limit("A path in a submission", says="too-deep")
def submission_path(paddock, size):
    return why_dropped(paddock, f"install -D /dev/null {path_of_bytes(size)}")


@limit("Dropped edits that are listed", says="1 unlisted")
def listed_drops(paddock, count):
    submission = evidence(trial_of(paddock, f"seq {count} | xargs touch", paddock.task()), "submission.json")
    assert len(submission["dropped"]) + submission["dropped_unlisted"] == count
    return f"{submission['dropped_unlisted']} unlisted" if submission["dropped_unlisted"] else None


@limit("Output that is kept, of each stream", says="cut")
def kept_output(paddock, size):
    trial = trial_of(paddock, f"fill /tmp/text {size}; cat /tmp/text")
    output = evidence(trial, "result.json")["agent_process"]["stdout"]
    assert output["total_bytes"] == size
    return None if len(output["head"] + output["tail"]) == size else "cut"


def left_out_of_outbox(paddock, script, count):
    trial = trial_of(paddock, f"cd /outbox; touch 0; {script}")
    return None if len(evidence(trial, "outbox.json")["files"]) == count else "left out"


@limit("The outbox", says="left out")
def outbox_bytes(paddock, size):
    return left_out_of_outbox(paddock, f"fill data {size}", 2)


@limit("Files of the outbox", says="left out")
def outbox_files(paddock, count):
    return left_out_of_outbox(paddock, f"seq {count - 1} | xargs touch", count)


def claim(paddock, text):
    trial = trial_of(paddock, f"echo '{text}' > /outbox/metrics.json")
    assert trial["claimed_metrics_problem"] or trial["claimed_metrics"] == json.loads(text)
    return trial["claimed_metrics_problem"]


@limit("`metrics.json`, without white space")
def claim_bytes(paddock, size):
    return claim(paddock, padded('{"a":"@"}', size))


@limit("Levels of `metrics.json`")
def claim_depth(paddock, depth):
    return claim(paddock, '{"a":' * depth + "1" + "}" * depth)


@limit("What `carry` keeps", says="left out", full=True)
def carried_bytes(paddock, size):
    script = f'if [ "$1" = first ]; then fill ~/kept {size}; elif [ -e ~/kept ]; then echo "was $1 there"; fi'
    task = in_steps(paddock.task(f"of{size}"), "first", "second")
    trial = trial_of(paddock, script, task, args=["{prompt}"], carry=["{home}/kept"])
    return None if "was second there" in evidence_text(trial) else "left out"


@limit("An answer in grading, with its JSON and its newline", says="output-limit", full=True)
def answer_bytes(paddock, size):
    length = size - len(json.dumps({"returns": ""}) + "\n")
    trial = trial_of(paddock, f"echo 'def double(_): return \"x\" * {length}' > solution.py")
    return None if trial["reason"] == "wrong-answer" else trial["reason"]


def project_of_noise(paddock, copies):
    """An image and a suite whose project has many names for one file that cannot be compressed. Gives how many bytes
    of a patch it takes to delete one, and to add a line to `line` besides its text."""
    git = Repository(paddock.scratch / "testbed")
    write_files(git.folder, {"noise000": b"\0" + random.Random(0).randbytes(MiB), "line": ""})
    for number in range(1, copies):
        os.link(git.folder / "noise000", git.folder / f"noise{number:03}")
    tests = ": '>>>>> Start Test Output'\necho PASSED quiet\n: '>>>>> End Test Output'"
    instance = {
        "instance_id": "acme__noise-1",
        "repo": "acme/noise",
        "base_commit": git.commit("Begin"),
        "problem_statement": "Remove the noise.",
        "patch": "",
        "test_patch": "",
        "FAIL_TO_PASS": ["quiet"],
        "PASS_TO_PASS": [],
        "image": "noise",
        "eval_script": f"#!/bin/bash\nset -x\n{tests}\n",
        "log_parser": "parse_log_pytest_v2",
        "eval_type": "pass_and_fail",
    }
    write(paddock.scratch / "noise.jsonl", json.dumps(instance) + "\n")
    root = shutil.copy(images.root_tarball(), paddock.scratch / "noise.tar")
    with tarfile.open(root, "a") as archive:
        archive.add(git.folder, "testbed")
    paddock("image", "build", root, "--name", "noise", expect=0)
    (git.folder / "noise000").unlink()
    write(git.folder / "line", "x")
    return len(git("diff", "--binary", "--", "noise000")), len(git("diff", "--binary", "--", "line")) - 1


@limit("A submission as a SWE-bench patch", full=True)
def patch_bytes(paddock, size):
    """A patch holds the files that it deletes. The line is random, or a binary patch of it would be shorter."""
    if not hasattr(paddock, "patch_costs"):
        paddock.patch_costs = project_of_noise(paddock, copies=size // MiB * 4 // 5)
    deletion, line = paddock.patch_costs
    deleted, length = divmod(size - line, deletion)
    script = f"""
        import os, random
        for number in range({deleted}):
            os.unlink(f"noise{{number:03}}")
        open("line", "wb").write(bytes(random.Random(0).choices(range(32, 127), k={length})))
    """
    trial = paddock.run(paddock.scratch / "noise.jsonl", paddock.agent(python=script)).trial
    assert trial["status"] in ("passed", "failed")
    said = " ".join(caveat for caveat in evidence(trial, "grade.json")["caveats"] if "no patch" in caveat)
    assert Path(trial["evidence"], "submission.patch").stat().st_size == (0 if said else size)
    return said or None


def unread_tests(paddock, script):
    """The script reports the tests `first` and `second` in TAP, and may use `pad BYTES`."""
    settings = {"editable": ["a"], "limits": {"output": "64MiB"}, "grade": {"tests": "sh report", "runner": "tap"}}
    report = f'pad() {{ yes "# $(printf %0999d 0)" | head -c $(($1 - 1)); echo; }}\n{script}'
    files = {"task.toml": to_toml(settings), "prompt.md": "Wait.", "workspace/a": "", "workspace/report": report}
    trial = paddock.run(write_files(paddock.scratch / "tap", files), "idle", expect=None).trial
    read = {case["name"] for case in evidence(trial, "grade.json")["cases"]}
    assert "first" in read, read
    return None if "second" in read else "the second was not read"


@limit("What is read of a test command's output", says="not read", full=True)
def printed_bytes(paddock, size):
    """The second test's line begins with the first byte after the half."""
    first, second = "ok 1 - first", "ok 2 - second"
    before, after = size // 2 - len(first) - 1, size - size // 2 - len(second) - 1
    return unread_tests(paddock, f"echo {first}; pad {before}; echo {second}; pad {after}")


@limit("A test command's report files", says="not read", full=True)
def report_bytes(paddock, size):
    first, second = "ok 1 - first", "ok 1 - second"
    rest = size - len(first + second) - 2
    script = f"cd $PADDOCK_REPORTS; echo {first} > a.tap; (echo {second}; pad {rest}) > b.tap"
    return unread_tests(paddock, script)


def trial_with_reward(paddock, name, text):
    with_image(paddock)
    files = {f"tests/{name}": text}
    task = write_harbor_task(
        paddock.scratch / "harbor", test=f"#!/bin/sh\ncp /tests/{name} /logs/verifier", files=files
    )
    return paddock.run(task, "reference", expect=None).trial


def rewarded(paddock, name, text):
    trial = trial_with_reward(paddock, name, text)
    return None if trial["status"] == "passed" else trial["detail"]


@limit("A reward's file", full=True)
def reward_bytes(paddock, size):
    return rewarded(paddock, "reward.txt", padded("1@", size, " "))


@limit("Numbers in `reward.json`", full=True)
def rewards(paddock, count):
    return rewarded(paddock, "reward.json", json.dumps({f"r{number}": 1 for number in range(count)}))


@limit("Rewards that a trial's result lists", says="only in grade.json", full=True)
def listed_rewards(paddock, count):
    trial = trial_with_reward(paddock, "reward.json", json.dumps({f"r{number}": 1 for number in range(count)}))
    assert len(evidence(trial, "grade.json")["rewards"]) == count
    return None if len(trial["rewards"]) == count else "some are only in grade.json"


def ctrf_of(names):
    return json.dumps({"results": {"tests": [{"name": name, "status": "passed"} for name in names]}})


def unlisted_ctrf_tests(paddock, names, *reports):
    with_image(paddock)
    files = {f"tests/ctrf{number}.json": text for number, text in enumerate(reports)}
    test = "#!/bin/sh\ncp /tests/ctrf*.json /logs/verifier; echo 1 > /logs/verifier/reward.txt"
    trial = paddock.run(write_harbor_task(paddock.scratch / "harbor", test=test, files=files), "reference").trial
    assert trial["status"] == "passed"
    listed = [case["name"] for case in evidence(trial, "grade.json")["cases"]]
    if listed != names:
        assert listed == names[:-1]
        return "the last is not listed"


@limit("A Harbor task's `ctrf*.json` files", says="not listed", full=True)
def ctrf_bytes(paddock, size):
    first, second = ctrf_of(["first"]).ljust(size // 2), ctrf_of(["second"]).ljust(size - size // 2)
    return unlisted_ctrf_tests(paddock, ["first", "second"], first, second)


@limit("Tests of those that `grade.json` lists", says="not listed", full=True)
def ctrf_tests(paddock, count):
    names = [f"t{number}" for number in range(count)]
    return unlisted_ctrf_tests(paddock, names, ctrf_of(names))


@limit("Differences that `verify` lists", says="not all")
def listed_differences(paddock, count):
    run = paddock.run(paddock.task(), "idle")
    write_files(Path(run.trial["evidence"]), {f"extra{number}": "" for number in range(count)})
    return None if len(paddock("verify", run.json["run"], "--json", expect=1).json["problems"]) == count else "not all"
