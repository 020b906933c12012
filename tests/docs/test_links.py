"""The manual's links lead somewhere, the source names only pages that exist, and the README lists every page."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "runtime/README.md", *MANUAL]
SOURCE_FOLDERS = "arcsweep benchmarks dashboards deploy platform runtime search_spaces tests trainables"
SOURCE_SUFFIXES = {"", ".Dockerfile", ".html", ".js", ".md", ".py", ".sh", ".toml", ".yaml"}
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)


def prose(page):
    """Return a page's text without its blocks of code."""
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", text)
    return [target for target in targets if not re.match(r"\w+:", target)]


def broken_links(page):
    broken = []
    for link in relative_links(prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def source_files():
    paths = [path for folder in SOURCE_FOLDERS.split() for path in (ROOT / folder).rglob("*")]
    return [ROOT / "pyproject.toml", *(path for path in paths if path.suffix in SOURCE_SUFFIXES and path.is_file())]


def test_every_relative_link_and_anchor_resolves():
    assert [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)] == []


def test_every_page_that_the_source_names_exists():
    missing = []
    for path in source_files():
        names = re.findall(r"\bdocs/[\w/-]+\.md\b", path.read_text(encoding="utf-8", errors="replace"))
        missing += [f"{path.relative_to(ROOT)}: {name}" for name in names if not (ROOT / name).exists()]
    assert missing == []


def test_the_readme_lists_every_page():
    _, _, manual = prose(ROOT / "README.md").partition("## Manual")
    listed = {ROOT / link for link in relative_links(manual)}
    assert [page for page in MANUAL if page not in listed] == []


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The name `platform`\n```sh\n# A comment\n```\n"
        "[a](#the-name-platform) [b](page.md#a-comment) [c](absent.md) [d](https://example.org)\n"
    )
    assert broken_links(page) == ["page.md#a-comment", "absent.md"]
