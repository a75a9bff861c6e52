import pytest

from pytest_rag.reports.folder import write
from pytest_rag.reports.page.render import render_page
from support import reports
from support.browser import chromium, find_chromium


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        pytest.skip("there is no Chromium on PATH")
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=30_000)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    def written(report):
        folder = tmp_path_factory.mktemp("page")
        write(report, folder, {"report.html": render_page})
        return folder / "report.html"

    return written


@pytest.fixture(scope="module")
def regression(page_of):
    return page_of(reports.regression())


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it logs an error or asks for anything but itself."""
    pages, faults = [], []

    def opened(path, address="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
        page.goto(path.as_uri() + address)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
