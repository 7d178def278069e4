"""A browser must show just the guests of this commit."""

import os
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page()
    page.goto("http://127.0.0.1:8000/")
    page.screenshot(path=Path(os.environ["SPRINT_EVIDENCE"], "guests.png"))
    expected = sorted(path.stem for path in Path().glob("*.sql"))
    assert sorted(page.locator("li").all_inner_texts()) == expected
