"""Reads the links of the README and the manual, in the checkout or where they are installed."""

import re

FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
INLINE = re.compile(r"`([^`]+)`")


def prose_of(page):
    return FENCED.sub("", page.read_text())


def links_in(page):
    return re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", INLINE.sub("", prose_of(page)))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(pages):
    links = [(page, page.parent / path if path else page, anchor) for page in pages for path, anchor in links_in(page)]
    assert len(links) > len(pages) > 1
    return [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
