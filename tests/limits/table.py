"""Reads docs/limits.md, which is the only place where a probe's figure is written."""

import re
from dataclasses import dataclass

from support.folders import REPOSITORY

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30
_UNITS = {"": 1, "bytes": 1, "KiB": KiB, "MiB": MiB, "GiB": GiB, "TiB": 1 << 40}
_UNITS |= {"ms": 1, "s": 1000, "h": 3_600_000, "d": 86_400_000}


@dataclass(frozen=True)
class Bound:
    written: str
    outward: int  # 1 for the most, and -1 for the least.

    @property
    def at(self):
        """In bytes, milliseconds or ones."""
        digits, unit = re.fullmatch(r"([\d,]+) ?([A-Za-z]*)", self.written).groups()
        return int(digits.replace(",", "")) * _UNITS[unit]

    @property
    def past(self):
        return self.at + self.outward

    def is_named_in(self, text):
        figure = self.written.replace(",", "").removesuffix(" bytes").replace(" ", " ?")
        ending = r"(?!\d)" if figure[-1].isdigit() else ""
        return re.search(rf"(?<![\d.]){figure}{ending}", text.replace(",", "")) is not None


def bounds_in(value):
    """Of "4 MiB" or "1 to 1,000". "As set" has none."""
    if value.startswith("As set"):
        return []
    *least, most = value.removesuffix(" †").split(" to ")
    return [*(Bound(written, -1) for written in least), Bound(most, 1)]


def rows():
    """Each limit's name, without its links, and its value. A row with no value is a heading."""
    lines = (REPOSITORY / "docs/limits.md").read_text().splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
    return [(re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", name), value) for name, value, _ in cells[2:] if value]
