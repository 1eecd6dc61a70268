"""Who may use the console, and what another site's page may do."""

import functools
import http.server
import json
import re
import threading

import pytest
from playwright.sync_api import expect
from served import CLICK, ROW, fetch, serve

pytest_plugins = ["browsing"]


def test_a_token_is_asked_for_and_kept_for_the_tab(console, project):
    console.expected += ["status of 401", "status of 403"]
    reader, writer = "r" * 16, "w" * 16
    with serve(project, SKEWLESS_TOKENS=f"app:read:{reader},feed:write:{writer}") as url:
        page = console.open(url, "trace")
        for secret, refusal in [("wrong", "is not known"), (writer, "may not read")]:
            page.get_by_label("Token").fill(secret)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text(refusal)
        page.get_by_label("Token").fill(reader)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Trace a request")
        page.reload()
        console.send(ROW)
        expect(console.figure("prediction")).to_be_visible()
        kept = "[Object.values(sessionStorage), localStorage.length, document.cookie]"
        assert page.evaluate(kept) == [[reader], 0, ""]
        page.get_by_role("button", name="Forget token").click()
        expect(page.locator("h1")).to_have_text("This server needs a token")


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "index.html").write_text("<form method=post enctype=text/plain><input name=a>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_page_from_another_port_can_neither_read_nor_write(browser, project, other_site):
    attempt = "([url, options]) => fetch(url, options).then(reply => reply.status, () => 'blocked')"
    push = {"method": "POST", "body": CLICK, "headers": {"Content-Type": "text/csv"}}
    read = {"method": "POST", "body": json.dumps({"instances": [ROW]})}
    read["headers"] = {"Content-Type": "application/json"}
    with serve(project) as url, browser.new_context() as context:
        page, rows = context.new_page(), f"{url}/tables/clicks/rows"
        calls = [[f"{url}/status", {}], [f"{url}/features/travel", read], [rows, push]]
        page.goto(other_site)
        assert [page.evaluate(attempt, call) for call in calls] == ["blocked"] * 3
        page.evaluate(attempt, [rows, push | {"mode": "no-cors"}])
        with page.expect_navigation() as posted:
            page.evaluate("to => Object.assign(document.forms[0], { action: to }).submit()", rows)
        assert posted.value.status == 403

        # The server itself refused the two posts that need no preflight, and takes its own page's.
        metrics = fetch(f"{url}/metrics")
        assert int(re.search(r'responses_total{status="403"} (\d+)', metrics)[1]) == 2
        assert "skewless_pushed_rows_total{" not in metrics
        page.goto(url)
        assert [page.evaluate(attempt, call) for call in calls[:2]] == [200, 200]
        page.evaluate(attempt, [rows, push | {"body": CLICK.replace("2022-12-22", "2022-11-01")}])
        assert re.search(r"pushed_rows_total{.*} 1\n", fetch(f"{url}/metrics"))
