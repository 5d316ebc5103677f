"""Every reference to a part of the manual leads somewhere, and every page can be found."""

import functools
import os
import re
from pathlib import Path

from processes import SOURCE

README = SOURCE / "README.md"
PAGES = {README, *SOURCE.glob("docs/**/*.md")}
FOLDERS = ".ci bench bindings cmake compat examples include packaging scripts src tests web".split()


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


@functools.cache
def anchors(page):
    """Those that GitHub gives to headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        anchor = re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        repeats = (anchor, *(f"{anchor}-{n}" for n in range(1, len(found) + 1)))
        found.add(next(name for name in repeats if name not in found))
    return found


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def follow(start, link):
    """The file that a link in `start` leads to; None if that or its heading is not there."""
    path, _, anchor = link.partition("#")
    target = (start.parent / path).resolve() if path else start
    return target if target.exists() and (not anchor or anchor in anchors(target)) else None


def sources():
    yield from (SOURCE / name for name in ("Makefile", "CMakeLists.txt", "pyproject.toml"))
    for top in FOLDERS:
        for folder, folders, files in os.walk(SOURCE / top):
            folders[:] = set(folders) - {"node_modules", "dist", "__pycache__"}
            yield from (Path(folder, name) for name in files if Path(folder, name).is_file())


def test_links_and_their_anchors_resolve():
    broken = [f"{page}: {to}" for page in PAGES for to in links(page) if not follow(page, to)]
    assert not broken, "\n".join(broken)


def test_the_pages_that_the_source_names_exist():
    named = [
        (path, link.decode())
        for path in [*sources(), *PAGES]
        for link in re.findall(rb"docs/[\w/-]+\.[a-z]+(?:#[\w-]+)?", path.read_bytes())
    ]
    broken = [f"{path}: {link}" for path, link in named if not follow(README, link)]
    assert named and not broken, "\n".join(broken)


def test_every_page_is_reached_from_the_readme():
    reached = [README]
    for page in reached:
        reached += {follow(page, link) for link in links(page)} & PAGES - set(reached)
    assert set(reached) == PAGES
