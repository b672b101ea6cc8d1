import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.streams.console.studio import studio_on

_QUIET = "--disable-gpu --disable-quic --disable-component-update --disable-sync"
_PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("TAPWATCH_REQUIRE_BROWSER") else pytest.skip
        give_up("the console's browser tests need chromium on the PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET.split())


@pytest.fixture(scope="module")
def studio(kafka, tmp_path_factory):
    """A file's tests share one deployment and its console, so each uses names of its own."""
    with studio_on(kafka, tmp_path_factory.mktemp("studio")) as studio:
        yield studio


@pytest.fixture
def new_page(browser):
    """Each fails its test on a script error, dialog, breach of policy, or request off loopback."""
    pages, faults = [], []

    def watch(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            faults.append(request.url)

    def open_page():
        pages.append(page := browser.new_page())
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", watch)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
