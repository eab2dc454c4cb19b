"""Take the manual's pictures of the page and the report again: python scripts/screenshots.py

It needs the extra `dev`, and Chromium on the PATH. `make tutorials` runs it, and renews the tutorials' pictures too.
"""

import shutil
import tempfile
from pathlib import Path
from threading import Thread

from playwright.sync_api import Page, sync_playwright

from frugalfit.page.server import Server

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
WIDTH = 1180
# Each picture is of one tab of the first worked example, down to the end of one part of it.
PICTURES = {
    "page-answer": ("Answer", ".pair"),
    "page-record": ("Order and record", ".card"),
    "page-what-if": ("What if", ".sliders"),
}


def photograph(page: Page, last_part: str, path: Path) -> None:
    """Save a picture of the page, from its top to the end of the first element that the selector `last_part` finds."""
    page.set_viewport_size({"width": WIDTH, "height": 1000})
    page.locator("[aria-busy]").first.wait_for(state="detached")
    bottom = page.locator(last_part).first.evaluate("part => part.getBoundingClientRect().bottom + scrollY")
    page.screenshot(path=path, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 4}, full_page=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder), port=0)
        Thread(target=server.run, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(server.address)
        with page.expect_navigation():
            page.locator("button.tile").first.click()
        for name, (tab, last_part) in PICTURES.items():
            with page.expect_navigation():
                page.get_by_role("navigation").get_by_role("link", name=tab).click()
            photograph(page, last_part, IMAGES / f"{name}.png")
            print(f"Wrote docs/images/{name}.png")
        with page.expect_download() as arriving:
            page.get_by_role("link", name="Download the report").first.click()
        arriving.value.save_as(report := Path(folder) / "report.html")
        page.goto(report.as_uri())
        photograph(page, ".pair", IMAGES / "report.png")
        print("Wrote docs/images/report.png")


if __name__ == "__main__":
    main()
