import shutil
import socket
from contextlib import ExitStack

import pytest
from playwright.async_api import async_playwright

from refund_ledger.runtime.enrolment import enrol
from refund_ledger.web.app import running_web
from tests.console.visitors import Browser, Site
from tests.support.hosting import hosted


@pytest.fixture
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def serve(shop, configure, dead_address):
    """Starts the web app. It has no Temporal unless the test has asked for one."""
    enrol(shop.ledger, shop.settings.folder, "console", "console")
    with ExitStack() as stack:

        def start(**settings):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            usual = {"web_url": url, "temporal_address": dead_address}
            stack.enter_context(hosted(running_web(configure(**usual | settings), listener)))
            return Site(url, shop, stack)

        yield start


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def working_site(worker, serve):
    return serve(temporal_address=worker.temporal_address)


@pytest.fixture
async def browser(missing):
    """Whatever a test does with it, no page may log an error or ask another host for anything.

    Ask for it last, so that it closes before the server does: a page may still be fetching its icon.
    """
    async with async_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not shutil.which(path):
            missing("There is no browser. Install Chromium, or run `playwright install chromium`.")
        chromium = await playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        browser = Browser(chromium)
        yield browser
        await chromium.close()
    assert browser.problems == []
