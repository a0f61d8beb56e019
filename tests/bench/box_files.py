"""A box of 50,000 files, and the bare commands that its sync and its checkpoints are measured against."""

import itertools
import subprocess

from measuring import medians, report

from support.boxes import Project

FOLDERS = 2500
FILES_IN_EACH = 20
MOST_FOLDERS = 24_999  # A box holds 500,000 files.
HOUR = 3600
IGNORED = "dist/\n/coverage\n*.log\n*.py[cod]\n!keep.log\ndocs/**/*.html\n"


def big_project(paddock, folders):
    """A git repository, and no box yet."""
    project = Project(paddock, "big", {".gitignore": IGNORED, "paddock.toml": "[network]\nports = []\n"})
    for number in range(folders):
        folder = project.folder / f"package-{number // 50}" / f"module-{number}"
        folder.mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            (folder / f"source-{file}.ts").write_text(f"export const value = [{number}, {file}];\n" * 30)
    # Into packs, each of which costs git the square of its objects.
    packing = ["-c", "core.bigFileThreshold=1", "-c", "pack.packSizeLimit=512k"]
    for command in (["init", "--quiet"], [*packing, "add", "--all"]):
        subprocess.run(["git", *command], cwd=project.folder, check=True)
    return project


def sync_and_rsync(project):
    """Two works. Bare rsync goes from folder to folder, with no box in between."""

    def sync():
        assert not project("sync", "--json").json["sent"]

    def rsync():
        copy = project.paddock.scratch / "copy"
        subprocess.run(["rsync", "-a", "--delete", "--exclude=.git", f"{project.folder}/", copy], check=True)

    return sync, rsync


def edit_checkpoint_and_copy(project):
    """Three works, of which the first only prepares the second. `cp -al` copies the same files, without .git."""
    rounds = itertools.count()
    first = project("checkpoint", "take", "--json", seconds=HOUR).json["checkpoint"]["folder"]

    def edit():
        project.sh("echo edited >>package-7/module-350/source-3.ts")

    def checkpoint():
        assert project("checkpoint", "take", "--json").json["checkpoint"]["changed"] == 1

    def copy():
        subprocess.run(["cp", "-al", first, project.paddock.scratch / f"linked-{next(rounds)}"], check=True)

    return edit, checkpoint, copy


def box_files(paddock, options):
    folders = min(FOLDERS * options.scale, MOST_FOLDERS)
    project, files = big_project(paddock, folders), folders * FILES_IN_EACH

    def first_sync():
        assert len(project("sync", "--yes", "--json", seconds=HOUR).json["sent"]) == files + 2

    sync, bare_rsync = sync_and_rsync(project)
    ours, rsync = medians(1, first_sync, bare_rsync)
    print(f"box-sync, the first of {files:,} files: {ours:.2f} s, bare rsync {rsync:.2f} s, {ours / rsync:.2f}x")
    ours, rsync = medians(options.rounds or 9, sync, bare_rsync)
    figures = f"with no change {ours:.3f} s, bare rsync {rsync:.3f} s, {ours / rsync:.2f}x"
    synced = report("box-sync", figures, ours <= 1.5 * rsync, "1.5x")
    _, ours, copy = medians(options.rounds or 5, *edit_checkpoint_and_copy(project))
    project("stop")
    figures = f"after one edit {ours:.3f} s, cp -al {copy:.3f} s, {ours / copy:.2f}x"
    return report("box-checkpoint", figures, ours <= 1.5 * copy, "1.5x") and synced
