"""What a release left behind, as tests/frozen keeps it, and how today's answers are held against its own."""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from support.folders import REPOSITORY, write_files
from support.repositories import Repository

FOLDER = REPOSITORY / "tests/frozen"
# Records name the user's files by their paths. These are frozen under a long one, and thawed under one of the same
# length, so that it can be replaced inside a record of any format.
FROZEN_WORK = Path("/tmp/paddock-frozen/work-".ljust(80, "x"))
FROZEN_PROVIDER = "https://provider.invalid"
# Their values are for people, and may be reworded.
PROSE = {"caveats", "detail", "details", "hint", "message", "notes", "notices", "warnings", "why", "why_stopped"}


def releases():
    return sorted(path.parent for path in FOLDER.glob("*/state.tar.gz"))


def release_of(paddock):
    """The folder for the version that is built. Versions that differ only in their last number share one."""
    return FOLDER / paddock("--version", "--json", expect=0).json["version"].rpartition(".")[0]


def read(release, name):
    return json.loads((release / name).read_text())


def memory_folder(state, project):
    return state / "memory" / hashlib.sha256(os.fsencode(project)).hexdigest()[:16]


class Thawed:
    """A release's state folder and its user's files, as those of `paddock` and of whoever runs it."""

    def __init__(self, release, paddock):
        self.release, self.paddock, self.state = release, paddock, paddock.home
        self.work = Path(f"{paddock.scratch}/work-".ljust(len(str(FROZEN_WORK)), "x"))
        self.project = self.work / "project"
        shutil.copytree(release / "work", self.work, copy_function=shutil.copyfile)
        for name, folder in (("state.tar.gz", self.state), ("handover.tar.gz", self.work / "handover")):
            with tarfile.open(release / name) as archive:
                archive.extractall(folder)
        shutil.copyfile(self.work / "config.toml", self.state / "config.toml")
        self._move_records()
        for path in (self.work, *self.work.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
        self._own(self.work)
        self._own(self.state)
        self.runs = self.read("runs.json")

    def _own(self, folder):
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, self.paddock.uid, -1)

    def _move_records(self):
        old, new = os.fsencode(FROZEN_WORK), os.fsencode(self.work)
        assert len(old) == len(new), "the folder for temporary files has too long a path"
        with closing(sqlite3.connect(self.state / "store.sqlite")) as store, store:
            for run, suite, spec in store.execute("SELECT id, CAST(suite AS BLOB), spec FROM runs").fetchall():
                moved = os.fsdecode(suite.replace(old, new)), spec.replace(old, new), run
                store.execute("UPDATE runs SET suite = ?, spec = ? WHERE id = ?", moved)
        for record in (*self.state.glob("boxes/*/box.json"), *self.state.glob("memory/*/*.json")):
            record.write_bytes(record.read_bytes().replace(old, new))
        memory_folder(self.state, FROZEN_WORK / "project").rename(memory_folder(self.state, self.project))

    def read(self, name):
        return read(self.release, name)

    def use_provider(self, provider):
        self.paddock.env["LAB_KEY"] = provider.key
        self.paddock.configure((self.work / "config.toml").read_text().replace(FROZEN_PROVIDER, provider.url))

    def __call__(self, *args, **options):
        return self.paddock(*args, cwd=self.project, **options)

    def _provide(self, row):
        """The `files` that the user has written by then, and the `commits` of the repository `history`."""
        write_files(self.work, row.get("files", {}))
        if "commits" in row:
            history = Repository(self.work / "history")
            for number, files in enumerate(row["commits"], 1):
                history.commit(f"Answer with {number}", files)
        self._own(self.work)

    def answer(self, row):
        """Its JSON, with no word of where this copy is. Of a stream, the lines whose `lines_by` is in `kinds`."""
        if "files" in row or "commits" in row:
            self._provide(row)
        text = self(*([] if "lines_by" in row else ["--json"]), *row["args"], expect=row["status"]).stdout
        for path, name in ((self.work, "WORK"), (FROZEN_WORK, "WORK"), (self.state, "STATE")):
            text = text.replace(str(path), name)
        text = text.replace(memory_folder(self.state, self.project).name, "PROJECT")
        if "lines_by" not in row:
            return json.loads(text)
        lines = [json.loads(line) for line in text.splitlines()]
        return {kind: [line for line in lines if line[row["lines_by"]] == kind] for kind in row["kinds"]}


def type_of(value):
    kinds = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}
    return "null" if value is None else kinds[type(value)]


def shape_of(*values):
    """The type that the values share, with the keys that all objects have. None says nothing of a type."""
    values = [value for value in values if value is not None]
    kinds = {type_of(value) for value in values}
    if kinds == {"object"}:
        keys = [key for key in values[0] if all(key in value for value in values)]
        return {key: shape_of(*(value[key] for value in values)) for key in keys}
    if kinds == {"list"}:
        return [shape_of(*(item for value in values for item in value))]
    return kinds.pop() if len(kinds) == 1 else "any"


def breaks_of_shape(shape, now, where="$"):
    """What a script that was written for `shape` would stumble on."""
    wanted = shape if isinstance(shape, str) else type_of(shape)
    if now is None or wanted == "any":
        return []
    if type_of(now) != wanted:
        return [f"{where} was {wanted}, and is {type_of(now)}"]
    if wanted == "list":
        return [found for item in now for found in breaks_of_shape(shape[0], item, f"{where}[]")]
    return breaks_of_members(breaks_of_shape, shape, now, where) if wanted == "object" else []


def places_in(shape, where="$"):
    """Each key and each list's item in a shape, with its own shape."""
    yield where, shape
    if isinstance(shape, list):
        yield from places_in(shape[0], f"{where}[]")
    elif isinstance(shape, dict):
        for key, member in shape.items():
            yield from places_in(member, f"{where}.{key}")


def blanks_of_shape(shape, now):
    """What had a value, and now has none anywhere. Text for people may come and go."""
    then = dict(places_in(shape))
    blank = [where for where, kind in places_in(shape_of(now)) if kind == "any" and then.get(where, "any") != "any"]
    return [f"{where} had a value, and has none" for where in blank if not PROSE & set(re.findall(r"\w+", where))]


def breaks_of_row(row, now):
    """A row `may_be_blank` if it depends on the host which of its values are known."""
    breaks = breaks_of_shape(row["shape"], now)
    return breaks or ([] if row.get("may_be_blank") else blanks_of_shape(row["shape"], now))


def keys_added(shape, now):
    """To an object that `shape` has."""
    then = {where: members for where, members in places_in(shape) if isinstance(members, dict)}
    objects = [(where, members) for where, members in places_in(shape_of(now)) if isinstance(members, dict)]
    return [
        f"{where}.{key}" for where, members in objects if where in then for key in members if key not in then[where]
    ]


def breaks_of_answer(then, now, where="$"):
    """What has gone or changed. A key that was added is no break."""
    if type_of(then) == type_of(now) == "object":
        return breaks_of_members(breaks_of_answer, then, now, where)
    if where.rpartition(".")[2] in PROSE:
        return breaks_of_shape(shape_of(then), now, where)
    if type_of(then) == type_of(now) == "list" and len(then) == len(now):
        pairs = enumerate(zip(then, now, strict=True))
        return [found for index, pair in pairs for found in breaks_of_answer(*pair, f"{where}[{index}]")]
    close = type_of(then) == type_of(now) == "number" and float in (type(then), type(now)) and abs(then - now) < 1e-9
    return [] if close or (type_of(then), then) == (type_of(now), now) else [f"{where} was {then!r}, and is {now!r}"]


def breaks_of_members(compare, then, now, where):
    gone = [f"{where}.{key} has gone" for key in then if key not in now]
    return gone + [found for key in then if key in now for found in compare(then[key], now[key], f"{where}.{key}")]


def grammar_of(paddock, command=()):
    """For the command and each below it, words that it accepts: every argument, and every flag with a value if any."""
    sections = dict(re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", paddock(*command, "--help", expect=0).stdout, re.M))

    def rows(*titles):
        return [row for title in titles for row in re.findall(r"^  (\S+(?: \S+)?)", sections.get(title, ""), re.M)]

    words = [row.split()[0] for row in rows("Arguments")]
    for row in rows("Options", "Common options"):
        names, _, value = row.partition(" ")
        words += [f"{name}=VALUE" if value else name for name in names.split(",")]
    found = {" ".join(command): words}
    for row in rows("Commands"):
        found |= grammar_of(paddock, (*command, row.split()[0]))
    return found
