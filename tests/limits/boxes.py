"""Limits of boxes, workflows and memory."""

from limits.probing import (
    fill_to_bytes,
    fill_to_entries,
    limit,
    padded,
    path_of_bytes,
    path_of_depth,
    refusal,
    sparse,
    write,
)
from limits.table import GiB, MiB
from support.folders import to_toml
from support.repositories import Repository


def project_of(projects):
    return projects.made[0] if projects.made else projects()


def in_project(projects, *args, **options):
    return refusal(projects.paddock, *args, cwd=project_of(projects).folder, **options)


def workflow(projects, *flags, prompt="go"):
    """A dry run reads all of paddock.toml, and makes no box."""
    file = write(projects.paddock.scratch / "prompt", prompt)
    usual = ["--prompt-file", file, "--test", "true", "--agent", "basic", "--dry-run"]
    return in_project(projects, "workflow", *usual, "--model", "anthropic/claude-haiku-4-5", *flags)


def with_settings(projects, settings):
    project_of(projects).write({"paddock.toml": to_toml(settings)})
    return workflow(projects)


def setting_probe(name, table, key, value_for=lambda amount: amount):
    limit(name, fixture="projects")(lambda projects, amount: with_settings(projects, {table: {key: value_for(amount)}}))


setting_probe("A box's `limits.memory`", "limits", "memory", "{}B".format)
setting_probe("A box's `limits.disk`", "limits", "disk", "{}B".format)
setting_probe("A box's `limits.processes`", "limits", "processes")
setting_probe("`checkpoints.keep`", "checkpoints", "keep")
setting_probe("Items of a list in `paddock.toml`", "sync", "exclude", lambda count: list(map(str, range(count))))
setting_probe("A pattern or a name in `paddock.toml`", "sync", "exclude", lambda size: ["p" * size])
setting_probe("A host's name", "network", "allow", lambda size: [padded(("h" * 60 + ".") * 4 + "@", size)])
setting_probe("A port", "network", "ports", lambda port: [port])


@limit("`setup` or `test`", fixture="projects")
def command_bytes(projects, size):
    return with_settings(projects, {"setup": padded("echo @", size)})


@limit("A workflow's prompt and test together", fixture="projects")
def workflow_prompt(projects, size):
    return workflow(projects, prompt="p" * (size - len("true")))


@limit("A workflow's `--rounds`", fixture="projects")
def workflow_rounds(projects, count):
    return workflow(projects, "--rounds", count)


def started(projects):
    project = project_of(projects)
    project("start", "--yes")
    return project


@limit("The prompt of `box run`", fixture="projects")
def prompt_bytes(projects, size):
    agent = projects.paddock.agent(shell="cat > /dev/null", stdin="prompt")
    with write(projects.paddock.scratch / "prompt", "p" * size).open() as prompt:
        return in_project(projects, "box", "run", "--yes", "--agent", agent, "--prompt-file", "-", stdin=prompt)


@limit("A box's name", fixture="projects")
def box_name(projects, size):
    started(projects)
    return in_project(projects, "box", "clone", "n" * size)


@limit("A snapshot's name", fixture="projects")
def snapshot_name(projects, size):
    started(projects)
    return in_project(projects, "box", "snapshot", "take", "n" * size)


@limit("Snapshots of a box", fixture="projects", full=True)
def snapshots(projects, count):
    project = started(projects)
    project("stop", "--yes")
    for number in range(len(project("snapshot", "list", "--json").json["snapshots"]), count - 1):
        project("snapshot", "take", f"s{number}")
    return in_project(projects, "box", "snapshot", "take", f"s{count}")


@limit("Levels of folders in a copy of a box's or an image's root", fixture="projects", says="left out", full=True)
def copied_depth(projects, depth):
    project = started(projects)
    folder = "/workspace" + "/d" * (depth - 1)
    project.sh(f"mkdir -p {folder}")
    project("snapshot", "take", f"s{depth}")
    project("snapshot", "rollback", f"s{depth}", "--yes")
    return None if project("exec", "--yes", "--", "test", "-d", folder, expect=None).status == 0 else "left out"


def left_out(projects):
    """Why a sync would leave something behind, or be refused."""
    if said := in_project(projects, "box", "sync", "--dry-run"):
        return said
    planned = project_of(projects)("sync", "--dry-run", "--json").json
    return " ".join(entry["reason"] for entry in planned["left_out"]) or None


@limit("Files of a box's project", fixture="projects", full=True)
def project_files(projects, count):
    fill_to_entries(project_of(projects).folder, "", count)
    return in_project(projects, "box", "sync", "--dry-run")


@limit("One file of a box's project", fixture="projects", says="too-large", full=True)
def file_bytes(projects, size):
    sparse(project_of(projects).folder / "data", size)
    return left_out(projects)


@limit("A path in a box's project", fixture="projects", says="too-large")
def path_bytes(projects, size):
    project_of(projects).write({path_of_bytes(size): ""})
    return left_out(projects)


@limit("Levels of a path in a box's project", fixture="projects", says="too-large")
def path_depth(projects, depth):
    project_of(projects).write({path_of_depth(depth).replace("f", f"f{depth}"): ""})
    return left_out(projects)


@limit("A `.gitignore` and those above it", fixture="projects")
def ignore_bytes(projects, size):
    project_of(projects).write({".gitignore": padded("#@", size // 2), "a/.gitignore": padded("#@", size - size // 2)})
    return left_out(projects)


@limit("Git's `info/exclude`, or another ignore file outside the project", fixture="projects")
def outer_ignore_bytes(projects, size):
    write(Repository(project_of(projects).folder).folder / ".git/info/exclude", padded("#@", size))
    return in_project(projects, "box", "sync", "--dry-run")


@limit("A file whose lines `review` compares", fixture="projects", says="by its size")
def reviewed_bytes(projects, size):
    project = project_of(projects)
    project.sh(f"head -c {size} /dev/zero | tr '\\0' x > text")
    [file] = project("review", "--json").json["files"]
    return "by its size" if file["too_large"] else None


@limit(
    "Old and new text that one `review` has compared before a file", fixture="projects", says="by its size", full=True
)
def reviewed_total(projects, size):
    project = project_of(projects)
    count, rest = divmod(size, 2 * 8 * MiB)
    project.write({f"a{number}": ("x" * 1023 + "\n") * 8192 for number in range(count)})
    project.sh(f"for file in a*; do printf y 1<> $file; done; yes | head -c {rest} > b; echo last > c")
    *earlier, last = project("review", "--json").json["files"]
    assert [(file["added_lines"], file["removed_lines"]) for file in earlier[:count]] == [(1, 1)] * count
    [named] = project("review", "c", "--json").json["files"]
    assert "+last" in named["diff"]
    return "by its size" if last["too_large"] else None


@limit("The output of `box exec --json`", fixture="projects")
def exec_output(projects, size):
    script = f"head -c {size} /dev/zero | tr '\\0' x"
    return in_project(projects, "box", "exec", "--yes", "--", "sh", "-c", script, status=1)


@limit("Commands that a box runs at once", fixture="projects", full=True)
def sessions(projects, count):
    project = started(projects)
    job = ["exec", "--detach", "--", "sleep", "9999"]
    for _ in range(sum("sleep" in str(process) for process in project("ps", "--json").json["processes"]), count - 1):
        project(*job)
    return in_project(projects, "box", *job, status=1)


@limit("The head of a request to a box's proxy", fixture="projects")
def proxy_head(projects, size):
    """The host is not allowed, so a head that is read whole gets a 403, and nothing is looked up."""
    head = padded("GET http://refused.invalid/ HTTP/1.1\r\nx-padding: @\r\n\r\n", size)
    script = """
import os, socket, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
line = socket.create_connection((proxy.hostname, proxy.port))
line.sendall(sys.argv[1].encode())
print(line.makefile().read())
"""
    answer = project_of(projects)("exec", "--yes", "--", "python3", "-c", script, head).stdout
    return None if answer.startswith("HTTP/1.1 403") else answer


@limit("A query of `memory search`", fixture="projects")
def query_bytes(projects, size):
    return in_project(projects, "memory", "search", "q" * size)


@limit("`memory search --limit`", fixture="projects")
def search_results(projects, count):
    return in_project(projects, "memory", "search", "project", "--limit", count)


@limit("A file that `memory` indexes", fixture="projects", says="not found")
def indexed_bytes(projects, size):
    project = project_of(projects)
    project.write({"notes.txt": ("a quince is a fruit\n" * (size // 20 + 1))[:size]})
    projects.paddock("memory", "index", cwd=project.folder, expect=0)
    found = projects.paddock("memory", "search", "quince", "--json", cwd=project.folder, expect=0).json["results"]
    return None if found else "not found"


@limit("Commits that `memory` indexes", fixture="projects", says="not found", full=True)
def indexed_commits(projects, count):
    folder = project_of(projects).folder
    repository = Repository(folder)
    messages = ["quince", *["other"] * (count - 1)]
    commit = "commit refs/heads/main\ncommitter a <a@example.com> {} +0000\ndata {}\n{}\n"
    history = "".join(commit.format(10**9 + number, len(text), text) for number, text in enumerate(messages))
    repository("fast-import", "--force", stdin=history)
    projects.paddock("memory", "index", cwd=folder, expect=0)
    found = projects.paddock("memory", "search", "quince", "--json", cwd=folder, expect=0).json["results"]
    return None if found else "not found"


@limit("A box's project", fixture="projects", full=True)
def project_bytes(projects, size):
    folder = project_of(projects).folder
    for number in range(size // GiB - 1):
        sparse(folder / f"data{number}", GiB)
    sparse(folder / "half", GiB // 2)
    fill_to_bytes(folder, "rest", size)
    return in_project(projects, "box", "sync", "--dry-run")
