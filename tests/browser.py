"""A person at the page: the real command serves a folder, and the system's Chromium shows it."""

import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
# This only ends a test that would hang. A busy machine may take long over any step.
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


class Site:
    def __init__(self, folder):
        self.folder, self.port = folder, 0
        self.start()

    def start(self):
        call = [sys.executable, "-m", "frugalfit", "open", self.folder, "--port", str(self.port)]
        # The program `true` stands in for the user's browser.
        self.process = subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"})
        self.address = self.process.stdout.readline().strip()
        self.port = urlsplit(self.address).port

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Person:
    """Finds things as a person does, by their roles and their words."""

    def __init__(self, page, site):
        self.page, self.site, self.faults = page, site, []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        page.on("response", lambda reply: reply.status >= 500 and self.faults.append(reply.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(site.address)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        """Press a button that leads to another page, and wait for that."""
        with self.page.expect_navigation():
            self.button(name).click()

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name).first.click()

    def is_refused(self, name, words):
        self.button(name).click()
        expect(self.page.get_by_role("alert")).to_contain_text(words)

    def sees(self, words):
        expect(self.page.locator("main")).to_contain_text(words)

    def choose_file(self, label, name, content):
        file = {"name": name, "mimeType": "", "buffer": content.encode() if isinstance(content, str) else content}
        self.page.get_by_label(label).set_input_files(file)

    def paste(self, field, lines):
        """Paste as a spreadsheet copies: tabs between cells, and a line's end after each line."""
        self.page.evaluate(
            "text => navigator.clipboard.writeText(text)", "".join("\t".join(map(str, line)) + "\r\n" for line in lines)
        )
        field.focus()
        self.page.keyboard.press("ControlOrMeta+V")

    def download(self, name):
        with self.page.expect_download() as arriving:
            self.page.get_by_role("link", name=name).first.click()
        return arriving.value.path().read_bytes()

    def on_order(self):
        """Read the table of runs on order, as a dict of its text for each line."""
        header, *lines = self.page.locator(".results tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )
        return [dict(zip(header, line, strict=True)) for line in lines]

    def results(self):
        return self.page.locator(".results input[name^=result]")

    def record(self, measure):
        """Paste a line of results for each run on order, and record them."""
        self.paste(self.results().first, map(measure, self.on_order()))
        self.press("Record the results")

    def order(self, count):
        self.follow("Order and record")
        self.page.get_by_label(re.compile("^Number of (runs|rows)$")).fill(str(count))
        self.press("Order")

    def figure(self, name):
        return self.page.locator("main .figure").filter(has=self.page.get_by_text(name, exact=True)).locator(".value")

    def fits_a_tablet(self):
        self.page.set_viewport_size({"width": 768, "height": 1024})
        expect(self.page.locator("[aria-busy]")).to_have_count(0)
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
