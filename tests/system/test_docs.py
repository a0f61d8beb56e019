"""The links, commands and flags that the README and the manual show are real."""

import functools
import re

from support.folders import REPOSITORY, SHARE
from support.markdown import FENCED, INLINE, broken_links, links_in, prose_of

MANUAL = sorted((REPOSITORY / "docs").glob("*.md"))
PAGES = [REPOSITORY / "README.md", *MANUAL, *sorted(SHARE.glob("examples/*/README.md"))]


def commands_in(page):
    """The words after each `paddock` that begins a command, without comments and quoted text."""
    prose = prose_of(page)
    code = [text for kind, text in FENCED.findall(page.read_text()) if kind in ("sh", "")]
    code += re.findall(r"(?:^    .*\n)+", prose, re.MULTILINE)
    code += [span.replace("\n", " ") for span in INLINE.findall(prose)]
    for line in "\n".join(code).replace("\\\n", " ").splitlines():
        if "-->" in line:  # A diagram.
            continue
        bare = re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line).partition(" #")[0].partition(" -- ")[0]
        for command in re.findall(r"(?:^ *|&& |= |sudo )paddock ((?:--)?[a-z][^&]*)", bare):
            yield re.split(r" \| (?:sudo|jq) ", command)[0].split()


def test_every_link_leads_to_a_file_and_to_a_heading_in_it():
    assert not broken_links(PAGES)


def test_the_index_leads_to_every_page():
    linked = {path for path, _ in links_in(REPOSITORY / "docs/README.md")}
    assert {page.name for page in MANUAL} - linked == {"README.md"}


def test_every_command_and_flag_that_is_shown_is_in_the_help(paddock):
    @functools.cache
    def help_of(*path):
        """Its commands, and its flags."""
        text = paddock(*path, "--help", expect=0).stdout.partition("\nExamples:")[0]
        commands = re.findall(r"^  ([a-z][a-z-]*) ", text.partition("\nCommands:")[2], re.MULTILINE)
        return commands, re.findall(r"^  (?:-\w, ?)?(--[a-z-]+)", text, re.MULTILINE)

    shown = [(page, words) for page in PAGES for words in commands_in(page)]
    assert len(shown) > len(PAGES)
    unknown = []
    for page, words in shown:
        path, rest = [], words[2:] if words[0] == "--host" else words
        while rest and re.fullmatch(r"[a-z-]*[a-z]", rest[0]) and rest[0][0] != "-" and help_of(*path)[0]:
            if rest[0] not in help_of(*path)[0]:
                unknown.append(f"{page.name}: {' '.join([*path, rest[0]])}")
                break
            path, rest = [*path, rest[0]], rest[1:]
        # A line such as `paddock box checkpoint list | take` stands for several commands.
        if rest[:1] != ["|"]:
            flags = re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(rest))
            unknown += [f"{page.name}: {' '.join(path)} {flag}" for flag in flags if flag not in help_of(*path)[1]]
    assert not unknown
