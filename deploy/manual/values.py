"""What a shell can offer for an option's value, going by its placeholder and its help."""

import re
from dataclasses import dataclass

from commands import Command, Option

FILES = {"FILE", "MISSION", "SOURCE", "SUITE"}
FOLDERS = {"DIR", "FOLDER", "REPO"}
AGENTS = {"A", "AGENT", "A[@MODEL]", "AGENT[@MODEL]"}
DRIVER = "D"
PALETTES = "night terminal forest ember daylight paper contrast contrast-light colour-blind colour-blind-light"
# What the help does not give as a list. test_manual.py holds the whole sets to those that the program names.
UNLISTED = {
    "paddock suite new --kind": "javascript python run tests",
    "paddock shield --min-grade": "A+ A B C D F",
    "paddock tui --tab": "boxes agents ports processes health fleet vault logs swarm review",
    "paddock tui --palette": PALETTES,
    "paddock box kill --signal": "TERM INT HUP QUIT KILL STOP CONT USR1 USR2",
    "paddock box checkpoint diff TO": "last",
}


@dataclass
class Values:
    words: list[str]
    paths: str = "none"  # Or "files", or "folders".


def choices_in(option: Option) -> list[str]:
    """From `vm|lxc`, from "words, vectors or both (default: both)", or from "An id, a label or `last`"."""
    if "|" in option.placeholder:
        return option.placeholder.split("|")
    plain = re.sub(r" \(.*?\)", "", option.help).removeprefix("Only ")
    if re.fullmatch(r"([a-z-]+, )*[a-z-]+ or [a-z-]+", plain):
        return re.split(", | or ", plain)
    return re.findall(r"`([a-z]+)`(?=$|[,;]| or | for )", plain)


def name_of(command: Command, option: Option) -> str:
    return f"{command.path} {option.names[-1] if option.names else option.placeholder}"


class Catalogue:
    def __init__(self, top: Command, agents: list[str]) -> None:
        self._agents = agents
        # Only some of the commands that take a driver list them.
        flags = (flag for command in top.walk() for flag in command.flags if flag.placeholder == DRIVER)
        self._drivers = max(map(choices_in, flags), key=len)
        names = {name_of(command, option) for command in top.walk() for option in command.flags + command.arguments}
        if gone := UNLISTED.keys() - names:
            raise ValueError(f"values.py has values for what the help no longer has: {sorted(gone)}")

    def values_of(self, command: Command, option: Option) -> Values:
        if words := UNLISTED.get(name_of(command, option)):
            return Values(words.split())
        kind = option.placeholder
        if kind in AGENTS or (kind == "NAME" and command.words[1:2] == ["agent"]):
            return Values(self._agents, "folders")
        if kind == DRIVER:
            return Values(self._drivers)
        is_folder = kind in FOLDERS or (kind == "RUN" and "folder" in option.help)
        return Values(choices_in(option), "files" if kind in FILES else "folders" if is_folder else "none")
