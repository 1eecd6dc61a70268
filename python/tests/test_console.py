"""The console in headless Chromium, against the real server."""

import functools
import http.server
import itertools
import json
import math
import re
import threading
import urllib.parse

import pytest
import served
from playwright.sync_api import expect, sync_playwright
from served import BIG_KEY, CLICK, MARKUP, fetch, predict, program, read_rows, serve, skewless
from support import free_port, listening

expect.set_options(timeout=30_000)

TRAVEL_PAGES = ["", "catalogue", "tables/availability", "models/travel", "lineage", "trace"]
ROW = {
    "user_id": "4",
    "destination_id": "16",
    "user_latitude": "40.71277",
    "user_longitude": "-74.005974",
    "booking_date": "2022-12-23",
}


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


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return served.make_travel(tmp_path_factory.mktemp("console"))


@pytest.fixture(scope="module")
def url(project):
    """A server that tests share, so none may send it a prediction or a push."""
    with serve(project) as url:
        yield url


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = served.make_shop(tmp_path_factory.mktemp("shop"))
    skewless(folder, "fit", "shop", "sales.csv")
    skewless(folder, "publish")
    return folder


def test_the_overview_has_models_freshness_and_checks(console, url):
    console.open(url)
    expect(console.card("travel")).to_contain_text("No traffic yet")
    expect(console.card("ranking")).to_contain_text("not fitted")
    expect(console.cells("Tables", "users").nth(1)).to_have_text("published")
    expect(console.cells("Tables", "availability")).to_contain_text(
        ["expired", "years ago", "3 days", "1 of 2 failed"]
    )
    console.card("Needs attention").get_by_text("fails its check").click()
    expect(console.cells("Checks", "cheap").nth(1)).to_have_text("failed, warns")
    expect(console.cells("Checks", "priced").nth(1)).to_have_text("passed")
    expect(console.cells("Columns", "rooms")).to_have_text(["rooms", "int", "", "Rooms still free"])
    expect(console.card("Definition").get_by_role("link")).to_have_text(["ranking", "travel"])


def test_search_needs_every_word_and_outlasts_a_reload(console, url):
    page = console.open(url, "catalogue")
    expect(console.card("Tables").locator("li")).to_have_count(6)
    page.get_by_label("Search").fill("STILL rooms")
    page.reload()
    expect(page.locator(".entries .name")).to_have_text(["availability"])
    expect(page.locator(".hit")).to_have_text(["rooms int"])
    page.get_by_label("Search").fill("haversine_km")
    expect(console.card("Functions")).to_contain_text("lat1: float")
    page.get_by_label("Search").fill("rooms zebra")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_model_has_the_metrics_and_importances_of_its_bundle(console, url, project):
    bundle = json.loads(skewless(project, "inspect", "travel", "--json"))
    console.open(url, "models/travel")
    assert float(console.figure("auc").inner_text()) == round(bundle["metrics"]["auc"], 4)
    ranked = sorted(bundle["features"], key=lambda feature: -feature["importance"])
    expect(console.card("Importance").locator("a")).to_have_text([each["name"] for each in ranked])
    gain = console.cells("Importance", ranked[0]["name"]).last
    expect(gain).to_have_text(f"{ranked[0]['importance']:.1%}")
    expect(console.card("Bundle")).to_contain_text(bundle["hash"])


def test_plots_follow_live_traffic_on_the_scale_of_training(console, project):
    places = read_rows(project / "data" / "destinations.csv")
    beaches = {place["destination_id"] for place in places if place["kind"] == "beach"}
    rows = read_rows(project / "data" / "bookings.csv")
    to_beach = [row for row in rows if row["destination_id"] in beaches]
    elsewhere = [row for row in rows if row["destination_id"] not in beaches]
    with serve(project) as url:
        page = console.open(url, "models/travel")
        expect(page.get_by_text("No traffic yet")).to_be_visible()
        predict(url, elsewhere[:40])
        expect(page.get_by_text("PSI needs 100, and there are 40")).to_be_visible()
        plot = page.get_by_role("figure", name="place.kind")
        expect(plot.locator(".badge")).to_have_count(0)
        predict(url, to_beach[:160])
        expect(plot.locator(".badge")).to_contain_text("drifted")

        plot.get_by_text("Shares", exact=True).click()
        _, trained, live = plot.locator("tr", has_text="beach").locator("td").all_inner_texts()
        trained = float(trained.rstrip("%")) / 100
        assert live == "80.0%"
        assert trained == pytest.approx(len(to_beach) / len(rows), abs=0.01)
        bars = plot.locator(".bin", has_text="beach").locator(".training, .live").all()
        low, high = (float(bar.get_attribute("height")) for bar in bars)
        assert low / high == pytest.approx(trained / 0.8, abs=0.002)

        predict(url, to_beach[:1])
        expect(console.figure("Requests")).to_have_text("3")
        expect(plot.locator("table")).to_be_visible()
        expect(plot.locator("summary")).to_be_focused()


def test_lineage_narrows_to_what_feeds_and_reads_a_column(console, url):
    page = console.open(url, "lineage")
    expect(page.locator(".node.table")).to_have_count(6)
    page.get_by_role("link", name="users.usual_trip_km").press("Enter")
    expect(page.locator(".node.table .title")).to_have_text(["users"])
    expect(page.locator(".node.derived a text")).to_have_text(["stretch", "stretch"])
    page.get_by_label("Find").fill("travel.distance")
    page.keyboard.press("Enter")
    expect(page.locator(".node.table .title")).to_have_text(["destinations"])
    expect(page.locator(".node.transform .title")).to_have_text(["haversine_km"])
    expect(console.card("Details")).to_contain_text("haversine_km(user_latitude")
    kinds = ["source", "table", "lookup", "derived", "model"]
    lefts = [page.locator(f".node.{kind}").first.bounding_box()["x"] for kind in kinds]
    assert lefts == sorted(set(lefts))


def test_lineage_of_200_features_is_legible(console, tmp_path):
    with serve(served.make_wide(tmp_path)) as url:
        page = console.open(url, "lineage")
        page.get_by_text("196 more").click()
        expect(page.locator(".node.model a")).to_have_count(1 + 200)
        page.get_by_role("link", name="model wide").click()
        expect(page.locator(".node.lookup .more")).to_have_text(["8 more…"] * 20)
        page.locator(".node.lookup .more").first.press("Enter")
        expect(page.locator(".node.lookup").first.locator("a")).to_have_count(10)
        boxes = "all => all.map(each => each.getBoundingClientRect().toJSON())"
        for a, b in itertools.combinations(page.locator(".frame").evaluate_all(boxes), 2):
            is_beside = a["right"] < b["left"] or b["right"] < a["left"]
            assert is_beside or a["bottom"] < b["top"] or b["bottom"] < a["top"]
        assert page.locator(".node .title").first.bounding_box()["height"] >= 12


def test_a_trace_has_each_step_and_the_digits_of_batch_scoring(console, url, project, tmp_path):
    served.write_rows(tmp_path / "row.csv", [ROW])
    skewless(project, "score", "travel", tmp_path / "row.csv", "-o", tmp_path / "scored.csv")
    [scored] = read_rows(tmp_path / "scored.csv")
    place = read_rows(project / "data" / "destinations.csv")[15]
    lat1, lon1 = (math.radians(float(ROW[f"user_{name}"])) for name in ["latitude", "longitude"])
    lat2, lon2 = (math.radians(float(place[name])) for name in ["latitude", "longitude"])
    angle = math.acos(
        math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * math.cos(lat2) * math.cos(lon2 - lon1)
    )

    console.open(url, "trace/travel")
    console.send(ROW)
    expect(console.figure("prediction")).to_have_text(scored["prediction"])
    expect(console.step("place")).to_contain_text(place["latitude"])
    expect(console.step("viewed").locator(".badge")).to_have_text("missing")
    distance = float(console.step("distance").locator(".value").inner_text())
    assert distance == pytest.approx(6371.0088 * angle, rel=1e-12)
    assert not any(model["callers"] for model in json.loads(fetch(f"{url}/status"))["models"])


def test_a_bad_value_is_named_and_an_unfitted_model_gives_features(console, url):
    console.expected.append("status of 400")
    page = console.open(url, "trace")
    page.get_by_label("Model").select_option("ranking")
    expect(page).to_have_url(re.compile("ranking$"))
    console.send(ROW | {"user_id": "four"})
    expect(page.get_by_role("alert")).to_contain_text(re.compile("user_id.*four"))
    console.send(ROW | {"stock.rooms": "3"})
    expect(page.get_by_text("No prediction")).to_be_visible()
    expect(console.cells("Features", "stock.rooms")).to_have_text(["stock.rooms", "3"])


def test_64_bit_ints_and_floats_keep_their_digits(console, shop):
    with serve(shop) as url:
        page = console.open(url, "trace")
        page.get_by_text("Fill from JSON").click()
        row = {"id": BIG_KEY, "sizes": [2**63 - 1, -(2**63)]}
        page.get_by_label("JSON").fill(json.dumps({"instances": [row]}))
        page.get_by_role("button", name="Send").click()
        sent = console.step("request").locator(".value")
        expect(sent).to_have_text([str(BIG_KEY), str(row["sizes"])])
        expect(console.step("more").locator(".value")).to_have_text(repr(0.1 + 0.2))


def test_markup_in_a_project_stays_text(console, shop):
    column = urllib.parse.quote(f"table:items:{MARKUP}")
    pages = ["", "catalogue", "tables/items", "models/shop", "lineage", f"lineage/{column}"]
    pages += [f"{view}/{urllib.parse.quote(MARKUP)}" for view in ["catalogue", "models"]]
    with serve(shop) as url:
        for route in [*pages, "trace"]:
            page = console.open(url, route)
            if route == "trace":
                console.send({"id": str(BIG_KEY)})
            expect(page.locator("main")).to_contain_text(MARKUP)
            expect(page.locator("main :is(img, b, script)")).to_have_count(0)
        page = console.open(url, "models/shop")
        expect(page.get_by_role("figure", name="item.kind")).to_contain_text(MARKUP)
        expect(page.get_by_text("reads what is deprecated")).to_be_visible()


def test_a_bundle_needs_no_project(console, shop, tmp_path):
    bundle = shop / ".skewless" / "models" / "shop.skw"
    with serve(tmp_path, bundle, "--store", shop / ".skewless" / "online") as url:
        console.open(url, "tables/items")
        expect(console.figure("State")).to_have_text("published")
        page = console.open(url, "lineage")
        expect(page.locator(".node:is(.table, .model) .title")).to_have_text(["items", "shop"])


def test_an_open_page_follows_a_project_through_its_troubles(console, tmp_path):
    port = free_port()
    redis = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    folder = served.make_shop(
        tmp_path, f'[online]\nurl = "redis://127.0.0.1:{port}"\nnamespace = "shop"'
    )
    problems = console.card("Needs attention")
    with listening(redis, port, cwd=tmp_path) as store, serve(folder) as url:
        page = console.open(url)
        expect(console.card("shop")).to_contain_text("not fitted")
        expect(problems).to_contain_text("items is not published")
        skewless(folder, "publish")
        skewless(folder, "fit", "shop", "sales.csv")
        expect(console.card("shop").locator(".badge")).to_have_text("fitted")
        (folder / ".skewless" / "models" / "shop.skw").write_text("damaged")
        expect(problems).to_contain_text("shop has a new bundle that is not served")
        store.kill()
        expect(problems).to_contain_text("The online store is down")
        expect(console.cells("Tables", "items").nth(1)).to_have_text("unknown")
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")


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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone(console, url, scheme):
    console.page.set_viewport_size({"width": 375, "height": 700})
    console.page.emulate_media(color_scheme=scheme)
    for route in TRAVEL_PAGES:
        page = console.open(url, route)
        if route == "trace":
            console.send(ROW)
            expect(console.card("Steps")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, route
    red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (int(red[0]) < 128) == (scheme == "dark")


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
