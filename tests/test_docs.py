"""The examples in the docs run, and what the docs list is what the code has."""

import re
from pathlib import Path

import pytest

import pytest_rag
from pytest_rag.cli.main import main
from pytest_rag.settings.table import SETTINGS
from support.authors import reader
from support.judge_server import JudgeServer
from support.pages import blocks

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    page
    for page in PAGES
    if any(each.language in ("python", "console") and not each.file for each in blocks(page))
]


@pytest.fixture
def model(monkeypatch):
    """Stands in for OpenAI."""
    with JudgeServer(reader) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-examples")
        yield server


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, project, monkeypatch, model):
    monkeypatch.syspath_prepend(project.path)
    names = {}
    for block in blocks(page):
        if block.file:
            project.write(block.file, block.text.replace("api.openai.com", "127.0.0.1"))
        elif block.language == "python":
            exec(compile(block.text, page.name, "exec"), names)
        elif block.language == "console":
            for (program, *arguments), promised in block.commands:
                if program == "pytest":
                    run = project.run(*arguments)
                    assert run.exit == promised, run.output
                else:
                    assert (program, main(arguments)) == ("pytest-rag", promised)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", linked.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    assert set(re.findall(r"--rag-[a-z][a-z-]*", text)) <= {setting.flag for setting in SETTINGS}


def test_the_settings_page_has_every_setting():
    text = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [setting.name for setting in SETTINGS if f"| {setting.help} |" not in text] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_every_public_name_loads_and_is_documented():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for name in pytest_rag.__all__:
        assert getattr(pytest_rag, name).__name__ == name
        assert f"| `{name}" in text
