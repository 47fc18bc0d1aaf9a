import os
import shutil
import sys

import pytest
from hypothesis import HealthCheck, settings

from support import PLUGIN

sys.path.append(str(PLUGIN))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def browse():
    """Opens a page in headless Chromium. The test fails on any console error or network request."""
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH, and CHROMIUM does not name it")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(path):
            page = browser.new_page()
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r.url))
            page.goto(path.as_uri())
            return page

        yield open_page
        browser.close()
    assert problems == []
