"""A tab of headless Chromium with the network off, at the width of a laptop and of a phone."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

WINDOWS = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 844}}


@pytest.fixture(params=WINDOWS)
def tab(request):
    """A test fails if its pages raise an error, or ask for anything but their own files."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    faults = []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab = browser.new_page(viewport=WINDOWS[request.param], offline=True)
        tab.on("pageerror", lambda error: faults.append((tab.url, error.message)))
        tab.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or faults.append(asked.url))
        yield tab
    assert faults == []
