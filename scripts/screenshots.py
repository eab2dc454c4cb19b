"""Take the manual's pictures of the page again: python scripts/screenshots.py

It needs the extra `dev`, and Chromium on the PATH.
"""

import shutil
import tempfile
from pathlib import Path
from threading import Thread

from playwright.sync_api import sync_playwright

from frugalfit.page.server import Server

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
WIDTH = 1180
# Each picture is of one tab of the first worked example, down to the end of one part of it.
PICTURES = {
    "page-answer": ("Answer", ".pair"),
    "page-record": ("Order and record", ".card"),
    "page-what-if": ("What if", ".sliders"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder), port=0)
        Thread(target=server.run, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(server.address)
        with page.expect_navigation():
            page.locator("button.tile").first.click()
        for name, (tab, last_part) in PICTURES.items():
            with page.expect_navigation():
                page.get_by_role("navigation").get_by_role("link", name=tab).click()
            page.locator("[aria-busy]").first.wait_for(state="detached")
            box = page.locator(last_part).first.bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 4}
            page.screenshot(path=IMAGES / f"{name}.png", clip=clip, full_page=True)
            print(f"Wrote docs/images/{name}.png")


if __name__ == "__main__":
    main()
