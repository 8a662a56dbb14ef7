"""The docs agree with the command line, and with each other."""

import re
import shlex

import click
import pytest

from making import ROOT, saan
from saan_cli.main import main

PAGES = {
    path: path.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/*.md", "examples/*.md")
    for path in sorted(ROOT.glob(pattern))
}
# The changelog also names what is gone.
MANUAL = {path: text for path, text in PAGES.items() if path.name != "CHANGELOG.md"}
INDEX = PAGES[ROOT / "docs/commands.md"]
OPTION = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-o\b)")


def all_commands(group=main, name="saan"):
    yield name, group
    for word, command in getattr(group, "commands", {}).items():
        yield from all_commands(command, f"{name} {word}")


COMMANDS = dict(all_commands())


def options_of(command):
    """Each option's spellings."""
    return [{*p.opts, *p.secondary_opts} for p in command.params if isinstance(p, click.Option)]


def linked_pages(text):
    return [PAGES[ROOT / "docs" / name] for name in re.findall(r"\]\(([\w-]+\.md)", text)]


def docs_of(name):
    """The pages to which the index sends a reader for this command, and its shared options if it has them."""
    rows = [line for line in INDEX.splitlines() if line.startswith("| `saan") and f"`{name}" in line]
    assert rows, f"docs/commands.md has no row for {name}"
    shared = INDEX.partition("## Shared options")[2].partition("\n## ")[0]
    sections = [section for section in INDEX.split("\n## ") if f"`{name[5:]}`" in section.partition("\n")[0]]
    return [*rows, *sections, *linked_pages(rows[0])], [shared, *linked_pages(shared)]


@pytest.mark.parametrize("name", [name for name in COMMANDS if not hasattr(COMMANDS[name], "commands")])
def test_each_option_is_on_its_commands_pages_or_among_the_shared_ones(name):
    for_command, for_all = (set(OPTION.findall("\n".join(texts))) for texts in docs_of(name))
    elsewhere = [option for other in COMMANDS.keys() - {name} for option in options_of(COMMANDS[other])]
    missing = [
        spellings
        for spellings in options_of(COMMANDS[name])
        if not spellings & for_command and not (spellings in elsewhere and spellings & for_all)
    ]
    assert missing == []


def test_every_command_line_in_the_docs_and_the_help_has_only_that_commands_options():
    helps = {name: saan(*name.split()[1:], "--help") for name in COMMANDS}
    assert [name for name, text in helps.items() if "Example" not in text] == []
    texts = [*MANUAL.values(), *(text.partition("Example")[2] for text in helps.values())]
    lines = re.findall(r"(?:^ *|`|\$ |\| )(saan [^`|\n]+)", "\n".join(texts), re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        name = max((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), key=len)
        words = shlex.split(line.replace("'", "").rstrip("\\"), comments=True)
        assert set(OPTION.findall(" ".join(words))) <= {"--help"}.union(*options_of(COMMANDS[name])), line


def test_no_page_names_an_option_that_is_gone():
    known = set().union(*(option for command in COMMANDS.values() for option in options_of(command)))
    scripts = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    named = {name for text in MANUAL.values() for name in re.findall(r"`(--[a-z][a-z-]*)", text)}
    assert named - known - set(OPTION.findall(scripts)) == set()


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(PAGES[target.resolve()]), (page.name, file, anchor)
