#!/usr/bin/python3
"""Freezes the release that is built: tests/frozen/freeze.py [BUILD]

It uses the programs as a user would, and keeps in tests/frozen/VERSION what they left and what they then answer.
tests/system/test_frozen.py holds every later release to that. A release that has been published is never frozen again.
"""

import gzip
import json
import os
import re
import shutil
import signal
import socket
import sys
import tarfile
import tempfile
import textwrap
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import questions

from support import frozen
from support.folders import REPOSITORY, SOLVED, UNSOLVED, in_steps, write_agent, write_files, write_task
from support.frozen import FROZEN_PROVIDER, FROZEN_WORK, Thawed
from support.image_archives import entry, tar
from support.lab import AGENT, HALF_DONE, Lab, statuses
from support.runner import PROGRAMS, Paddock
from support.waiting import wait_for

ONCE_FROZEN = "if that version has been published, raise the minor version; only if not, remove the folder first"
NOBODY = 65534
ZERO_BOOT = b"00000000-0000-0000-0000-000000000000"

FILES = {
    "config.toml": f"""\
        [providers.lab]
        dialects = ["openai-chat", "anthropic"]
        base_url = "{FROZEN_PROVIDER}"
        key = "env:LAB_KEY"
        parallel_trials = 4
        requests_per_minute = 6000
        tokens_per_minute = 10000000
        allow = ["field:service_tier"]

        [models."lab/small"]
        input_usd_per_mtok = 1.0
        output_usd_per_mtok = 5.0
        cache_read_usd_per_mtok = 0.1
        cache_write_usd_per_mtok = 1.25
        cache_write_1h_usd_per_mtok = 2.0
        max_output_tokens = 8192

        [models."lab/small".above_input_tokens.200000]
        input_usd_per_mtok = 2.0
        output_usd_per_mtok = 7.5

        [drivers.proxmox-vm]
        clone = "linked"
        cpus = 2
        accel = "tcg"
        """,
    "campaign.toml": """\
        name = "nightly"
        attempts = 1
        jobs = 2
        provider_wait = "12h"

        [[suites]]
        path = "kinds"
        tasks = ["*"]

        [[entrants]]
        agent = "reference"

        [[entrants]]
        agent = "idle"

        [caps]
        budget_usd = 50
        max_calls = 10

        [limits]
        agent = "10m"
        grade = "5m"
        """,
    "mission.toml": """\
        budget_usd = 3
        model = "lab/small"

        [roles.writer]
        agent = "./agent"
        prompt = "You write small functions."
        limits.agent = "10m"

        [[steps]]
        name = "write"
        role = "writer"

        [[steps]]
        name = "check"
        run = "grep -q return solution.py"
        after = "write"
        """,
    "project/paddock.toml": """\
        test = "grep -q return solution.py"
        agent = "../agent"
        model = "lab/small"
        budget_usd = 2

        [network]
        ports = []

        [sync]
        exclude = ["data/"]

        [limits]
        memory = "1GiB"

        [checkpoints]
        keep = 10
        """,
    "project/README.md": "Doubles a number.\n",
    "project/solution.py": UNSOLVED,
}


def write_inputs(work):
    write_files(work, {name: textwrap.dedent(text) for name, text in FILES.items()})
    patient = {"agent": "10m", "grade": "5m"}
    write_task(work / "kinds/called", limits=patient)
    stepped = in_steps(write_task(work / "kinds/in-steps"), "one", "two")
    write_files(stepped / "steps", {f"{step}/hidden/solution/solution.py": SOLVED for step in ("one", "two")})
    write_task(
        work / "kinds/piped",
        prompt="Make `shout` print its input in capitals.\n",
        editable=["shout"],
        workspace={"shout": "cat\n"},
        solution={"shout": "tr a-z A-Z\n"},
        cases=[{"stdin": "hush\n", "stdout": "HUSH\n"}],
        run="sh shout",
    )
    for name in HALF_DONE:
        write_task(work / "paid" / name, prompt=name, limits=patient)
    env = {"URL": "{relay_url}", "KEY": "{relay_key}", "MODEL": "{model}"}
    command = ["python3", "{agent_dir}/main", "{prompt}"]
    files = {"main": textwrap.dedent(AGENT).lstrip()}
    write_agent(work / "agent", files=files, command=command, dialects=["openai-chat"], env=env)
    (work / "root.tar.gz").write_bytes(gzip.compress(tar(entry("usr/bin/tool", b"tool", mode=0o755)), mtime=0))


def use_the_product(paddock, lab):
    """Gives the ids of the runs, and the signer of the handover."""

    def do(*args):
        return paddock("--json", "--yes", *args, cwd=FROZEN_WORK / "project", expect=0).json

    paddock.configure((FROZEN_WORK / "config.toml").read_text().replace(FROZEN_PROVIDER, lab.provider.url))
    runs = {"campaign": do("run", "../campaign.toml")["run"]}
    runs["mission"] = do("swarm", "../mission.toml", "--prompt", "Double it.")["run"]
    told = paddock("report", runs["campaign"], "--handover", FROZEN_WORK / "handover", expect=0).stderr
    signer = re.search(r"--signer (\w+)", told)[1]

    do("box", "run", "Double it.")
    do("box", "pull")
    do("box", "checkpoint", "take", "solved", "--pin")
    do("box", "snapshot", "take", "whole")
    paddock(
        "box", "exec", "--", "sh", "-c", "echo draft > notes.txt; rm README.md", cwd=FROZEN_WORK / "project", expect=0
    )
    paddock("workflow", "Double it again.", "--json", cwd=FROZEN_WORK / "project", expect=0)
    refused = do("box", "exec", "--", "sh", "-c", f"curl -s --noproxy '' -w '%{{http_code}}' {lab.provider.url}")
    assert refused["output"].endswith("403"), refused
    do("box", "stop")
    do("memory", "index", "--budget-usd", "2")

    flags = "--agent", FROZEN_WORK / "agent", "--model", "lab/small", "--jobs", 1, "--json"
    command = paddock.start("run", FROZEN_WORK / "paid", *flags)
    wait_for(lambda: lab.calls()["held"], "the held call")
    wait_for(lambda: statuses(paddock("report", "--json")) == HALF_DONE, "two results")
    command.signal(signal.SIGINT)
    return runs | {"interrupted": command.wait().json["run"]}, signer


def is_kept(path):
    """Not what lasts only for a process, is rebuilt at need, or expires, as certificates do."""
    if path.parts[0] == "keys":
        return path.name in ("keys", "signing.key", "signing.pub")
    fleeting = path.suffix in (".lock", ".sock", ".pid") or path.name in ("daemons.log", "keeper.log", "digests")
    return not fleeting and path.parts[0] not in ("config.toml", "content") and not path.name.endswith(("-wal", "-shm"))


def pack(folder, paths, file):
    with gzip.GzipFile(file, "wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as archive:
        for path in sorted(paths):
            archive.add(path, path.relative_to(folder), recursive=False, filter=nobody_s)


def kept_of(state):
    """With this boot's id taken out of them."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    copies_of_programs = {program.parent for program in state.glob("agents/*/paddock-*")}
    assert not any(log.stat().st_size for log in state.rglob("*-wal")), "a database was not closed"
    for path in state.rglob("*"):
        if is_kept(path.relative_to(state)) and not copies_of_programs & {path, path.parent}:
            if path.is_file() and boot in path.read_bytes():
                path.write_bytes(path.read_bytes().replace(boot, ZERO_BOOT))
            yield path


def refuse_machine_words(draft, words):
    for path in filter(Path.is_file, draft.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        leaks = [word for word in words if word.encode() in content]
        assert not leaks, f"{path.name} names this machine: {leaks}"


def nobody_s(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


@contextmanager
def ordinary_user(programs, scratch):
    """Root's sandboxes leave files of other users, which nobody else could thaw."""
    scratch.chmod(0o755)
    paddock = Paddock(programs, scratch, NOBODY if os.getuid() == 0 else None)
    try:
        yield paddock
    finally:
        paddock("box", "stop", "--all", "--yes")
        assert not paddock.close(), "processes were left behind"


def install(build, prefix):
    (prefix / "bin").mkdir(parents=True)
    for program in PROGRAMS:
        shutil.copy(build / "bin" / program, prefix / "bin")
    shutil.copytree(build / "share/paddock", prefix / "share/paddock")
    return prefix / "bin"


def write_json(file, value):
    file.write_text(json.dumps(value, indent=1) + "\n")


def write_rows(file, rows):
    """One to a line, so that a difference shows which."""
    file.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")


def freeze(build, bench):
    programs = install(build, bench / "prefix")
    draft = bench / "release"
    with ordinary_user(programs, bench) as paddock:
        release = frozen.release_of(paddock)
        if release.exists():
            sys.exit(f"error: {release} is frozen already\nhint: {ONCE_FROZEN}")
        write_inputs(FROZEN_WORK)
        for path in (FROZEN_WORK, *FROZEN_WORK.rglob("*")):
            paddock.own(path)
        lab = Lab(paddock)
        runs, signer = use_the_product(paddock, lab)
        lab.provider.close()
        grammar = frozen.grammar_of(paddock)
    shutil.copytree(FROZEN_WORK, draft / "work", ignore=shutil.ignore_patterns("handover"))
    pack(FROZEN_WORK / "handover", (FROZEN_WORK / "handover").rglob("*"), draft / "handover.tar.gz")
    pack(paddock.home, kept_of(paddock.home), draft / "state.tar.gz")
    write_json(draft / "runs.json", runs)
    write_rows(draft / "commands.json", [{"command": name, "words": words} for name, words in grammar.items()])

    with ordinary_user(programs, Path(tempfile.mkdtemp(dir=bench))) as paddock:
        thawed = Thawed(draft, paddock)
        answers = [row | {"answer": thawed.answer(row)} for row in questions.about_the_past(runs, signer)]
        lab = Lab(paddock)
        thawed.use_provider(lab.provider)
        shapes = [row | {"shape": frozen.shape_of(thawed.answer(row))} for row in questions.that_act(runs)]
        lab.provider.close()
    write_rows(draft / "answers.json", answers)
    write_rows(draft / "shapes.json", shapes)
    refuse_machine_words(draft, [str(REPOSITORY), str(build), f'"{socket.gethostname()}"'])
    shutil.copytree(draft, release)
    print(release)


def main():
    if len(sys.argv) > 2 or sys.argv[1:] in (["-h"], ["--help"]):
        sys.exit(__doc__)
    os.umask(0o022)
    bench = FROZEN_WORK.parent
    bench.mkdir()
    try:
        freeze(Path(sys.argv[1] if sys.argv[1:] else REPOSITORY / "build").resolve(), bench)
    finally:
        shutil.rmtree(bench)


if __name__ == "__main__":
    main()
