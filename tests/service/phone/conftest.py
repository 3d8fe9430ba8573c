import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.service.alerts.conftest import new_hook

__all__ = ["new_hook"]


@pytest.fixture
def page():
    """A real browser at a phone's size. A script error, or anything that it blocks, fails."""
    program = shutil.which("chromium")
    assert program, "These tests need chromium on PATH. Run: packaging/setup.sh --tests"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        opened = browser.new_page(
            viewport={"width": 375, "height": 740}, has_touch=True, is_mobile=True
        )
        opened.set_default_timeout(120_000)
        said = []
        opened.on("pageerror", lambda error: said.append(str(error)))
        opened.on("console", lambda line: said.append(line.text))
        yield opened
        browser.close()
    assert [line for line in said if not line.startswith("Failed to load resource")] == []
