"""The manual's links, and the paths that it names, lead somewhere."""

import re
from collections import Counter

from tests.support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
SOURCE_PATH = re.compile(
    r"`((?:benchmarks|blocks|bot|client|devserver|engine|storage|tests)/[\w/]*(?:\.py)?)`"
)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings. A repeated heading gets -1, -2 and so on."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path if path else page).resolve(), anchor


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for _, target, _ in links(ROOT / "README.md")}
    assert [page.name for page in PAGES if page.resolve() not in linked] == ["README.md"]


def test_every_source_path_that_a_page_names_exists():
    named = {path for page in PAGES for path in SOURCE_PATH.findall(prose(page))}
    assert "engine/requests/admission.py" in named
    assert [path for path in named if not (ROOT / path).exists()] == []
