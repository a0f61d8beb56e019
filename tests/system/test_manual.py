"""The man pages in man, and the completions in real shells on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from support.folders import write_files
from support.installing import MANUAL
from support.waiting import DEADLINE_SECONDS

# In each shell `paddock` becomes a function that prints its arguments.
STAND_IN = """paddock() { printf '<<%s>>\\n' "$*"; }; PS1='ready: '"""
SHELLS = {
    "bash": (["--norc"], f"source ./paddock.bash; {STAND_IN}"),
    "zsh": (["--no-rcs"], f"fpath=($PWD/zsh $fpath); autoload compinit; compinit -uD; {STAND_IN}"),
    "fish": (
        ["--no-config"],
        """source ./paddock.fish; function paddock; printf '<<%s>>\\n' "$argv"; end; """
        "function fish_prompt; printf 'ready: '; end; set fish_autosuggestion_enabled 0",
    ),
}
# What is typed before Tab, and the arguments that the command then gets.
COMPLETIONS = {
    "leaderb": "leaderboard",
    "box checkpoint rollb": "box checkpoint rollback",
    "--host box veri": "--host box verify",
    "run starte": "run starter",
    "run --jobs 2 starte": "run --jobs 2 starter",
    "run starter --agent pi@openai/x --trial-b": "run starter --agent pi@openai/x --trial-budget-usd",
    "run starter --agent claude-c": "run starter --agent claude-code",
    "run starter --agent=claude-c": "run starter --agent=claude-code",
    "agent install pi opencod": "agent install pi opencode",
    "doctor --driver proxmox-l": "doctor --driver proxmox-lxc",
    "box proxy-config cadd": "box proxy-config caddy",
    "suite new task --kind ja": "suite new task --kind javascript",
    "tui --tab fl": "tui --tab fleet",
    "tui --palette=colour-blind-": "tui --palette=colour-blind-light",
    "box kill job --signal KI": "box kill job --signal KILL",
    "box checkpoint diff 1 la": "box checkpoint diff 1 last",
    "report --html my": "report --html my notes.html",
    "suite from-git proje": "suite from-git project",
    "suite from-git my": "suite from-git my",
    "run starter --jobs my": "run starter --jobs my",
    "doctor --trial-b": "doctor --trial-b",
}


class Shell:
    def __init__(self, name, folder):
        flags, set_up = SHELLS[name]
        self._keyboard, terminal = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", name, *flags, "-i"],
            cwd=folder,
            env={"PATH": "/usr/bin:/bin", "HOME": str(folder), "TERM": "dumb", "LANG": "C.UTF-8"},
            **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
        )
        os.close(terminal)
        (folder / "set-up").write_text(set_up)
        self.arguments_of("source ./set-up; paddock")

    def arguments_of(self, keys):
        os.write(self._keyboard, f"{keys}\n".encode())
        shown = b""
        while not (done := re.search(rb"<<([^\n]*)>>\r\n.*ready: ", shown, re.DOTALL)):
            assert select.select([self._keyboard], [], [], DEADLINE_SECONDS)[0], shown
            shown += os.read(self._keyboard, 65536)
        assert not re.search(rb"\w:\d+: |\(eval\)|bash: |\(line \d+\)", shown), "the shell complained"
        return done[1].decode()

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes_commands_flags_and_values(scratch, name):
    write_files(
        scratch, {"my notes.html": "", "project/file": "", "zsh/_paddock": (MANUAL / "paddock.zsh").read_text()}
    )
    shutil.copy(MANUAL / f"paddock.{name}", scratch)
    shell = Shell(name, scratch)
    try:
        completed = {typed: shell.arguments_of(f"paddock {typed}\t").removesuffix("/") for typed in COMPLETIONS}
    finally:
        shell.close()
    assert completed == COMPLETIONS


@pytest.mark.parametrize(
    ("command", "flag", "refused"),
    [
        ("suite new", "--kind", "paddock suite new task"),
        ("shield", "--min-grade", "paddock shield"),
        # `paddock tui` hands its flags to this, if it has a terminal.
        ("tui", "--tab", "paddock-tui"),
        ("tui", "--palette", "paddock-tui"),
    ],
)
def test_the_values_that_are_offered_are_those_that_a_refusal_names(paddock, command, flag, refused):
    program, *words = refused.split()
    said = paddock(*words, flag, "zzzzzzzz", program=program, expect=2).stderr
    named = re.split(", | or ", re.search(r"^hint: (?:give|the \w+ are) (.*)", said, re.MULTILINE)[1])
    table = (MANUAL / "paddock.bash").read_text().partition(f"paddock {command}')")[2].partition(";;")[0]
    assert re.search(rf"\[{flag}\]='none (.*?)'", table)[1].split() == named


def test_every_command_has_a_page_with_each_of_its_flags(paddock):
    pages = set()
    waiting = [[]]
    while waiting:
        words = waiting.pop()
        text = paddock(*words, "--help", expect=0).stdout
        page = MANUAL / "man1" / f"{'-'.join(['paddock', *words])}.1"
        terms = " ".join(re.findall(r"^\.TP\n(.*)", page.read_text().replace("\\-", "-"), re.MULTILINE))
        for flag in re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE):
            assert rf"\fB{flag}\fR" in terms, page
        pages.add(page)
        commands = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
        waiting += [[*words, name] for name in re.findall(r"^  (\S+)", commands, re.MULTILINE)]
    assert pages == set(MANUAL.glob("man1/*"))
    assert MANUAL / "man1/paddock-box-checkpoint-rollback.1" in pages


def test_man_finds_a_page_by_its_command_and_no_page_has_a_fault():
    environment = {"PATH": "/usr/bin:/bin", "MANPATH": str(MANUAL), "MANWIDTH": "200"}
    shown = subprocess.run(
        ["man", "paddock", "run"], env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert re.search(r"--budget-usd X\s+The most that the run may cost \(default: 5\)\n", shown)
    assert "paddock run ./tasks --agent ./mine --tasks 'parse-*' --attempts 3\n" in shown
    checked = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-z", *MANUAL.glob("man1/*")], capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")
