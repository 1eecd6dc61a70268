"""Fixtures for the console's tests, which drive headless Chromium against the real server."""

import re

import pytest
import served
from playwright.sync_api import expect, sync_playwright
from served import program, serve, skewless

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


class Console:
    """A tab that notes what no test should cause: an error, a dialog, or a request to elsewhere."""

    def __init__(self, page):
        self.page, self.origin, self.faults, self.expected = page, None, [], []
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: (self.faults.append("a dialog"), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        page.on("request", self._note)

    def _note(self, request):
        if not request.url.startswith(f"{self.origin}/"):
            self.faults.append(f"a request to {request.url}")

    def open(self, url, route=""):
        self.origin = url
        self.page.goto("about:blank")
        self.page.goto(f"{url}/#/{route}")
        expect(self.page.locator("h1")).to_be_visible()
        return self.page

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def cells(self, card, first):
        row = self.card(card).locator("tr", has=self.page.get_by_text(first, exact=True))
        return row.locator("td")

    def figure(self, label):
        return self.page.locator(f".figures dt:text-is('{label}') + dd")

    def step(self, name):
        return self.page.locator(f".steps li:has(.chips .name:text-is('{name}'))")

    def fact(self, label):
        return self.page.locator(f".facts dt:text-is('{label}') + dd")

    def notice(self, text):
        return self.page.locator(".notice", has_text=text)

    @property
    def pulse(self):
        return self.page.locator("#pulse")

    def paste(self, body):
        if not self.page.get_by_label("JSON").is_visible():
            self.page.get_by_text("Fill from JSON").click()
        self.page.get_by_label("JSON").fill(body)
        self.page.get_by_role("button", name="Send").click()

    def send(self, row):
        for name, value in row.items():
            self.page.get_by_label(re.compile(f"^{name} ")).fill(value)
        self.page.keyboard.press("Enter")


@pytest.fixture
def console(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        console = Console(context.new_page())
        yield console
        # Chromium logs each failed request, and some tests cause one. A server may also stop first.
        expected = [*console.expected, "net::ERR_CONNECTION"]
        assert [each for each in console.faults if not any(x in each for x in expected)] == []


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return served.make_travel(tmp_path_factory.mktemp("console"))


@pytest.fixture(scope="module")
def url(project):
    """A server that tests share, so none may send it a prediction or a push."""
    with serve(project) as url:
        yield url


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    folder = served.make_shop(tmp_path_factory.mktemp("shop"))
    skewless(folder, "fit", "shop", "sales.csv")
    skewless(folder, "publish")
    return folder


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    return served.make_zoo(tmp_path_factory.mktemp("zoo"))
