import shutil
from itertools import count

import pytest

from hab_ray.evaluation.track_record import replayed
from hab_ray.pages.bulletin import bulletin
from tests.pages.outlooks import TODAY, outlook_of

QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="session")
def outlook(river_model, river):
    return outlook_of(river_model, river, drivers=True)


@pytest.fixture(scope="session")
def past(river_model, outlook):
    return replayed(river_model, outlook.record, outlook.settings)


@pytest.fixture(scope="session")
def whole_bulletin(river_model, outlook, past):
    return bulletin(outlook, TODAY, past, held_out=river_model.table("held_out"))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file. The test fails if the page logs anything or asks for anything."""
    faults, pages, numbers = [], [], count()

    def open_page(html, width=1280, **options):
        file = tmp_path / f"{next(numbers)}.html"
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url == file.as_uri() or faults.append(r.url))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []
