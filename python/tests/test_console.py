"""The console's overview and its pages of models and tables."""

import json
import re
import urllib.parse

import pytest
from playwright.sync_api import expect
from served import BIG_KEY, FEEDING, MARKUP, ROW, animal, predict, read_rows, serve, skewless

pytest_plugins = ["browsing"]

TRAVEL_PAGES = ["", "catalogue", "tables/availability", "models/travel", "lineage", "trace"]
ZOO_PAGES = ["", "catalogue", "tables/feeding", "models/species", "models/appetite"]
# Whatever holds more than it shows. Only the lineage's graph is meant to.
OVERFLOWING = """[...document.querySelectorAll("html, .card:not(.canvas), .scroll, .notice, dd")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"""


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


def test_bins_are_named_by_values_of_their_type(console, zoo):
    with serve(zoo) as url:
        page = console.open(url, "models/species")

        def labels(feature, where="td:first-child"):
            plot = page.get_by_role("figure", name=feature)
            expect(plot).to_be_visible()
            *bins, nulls = plot.locator(where).all_text_contents()
            assert nulls == "null" and len(set(bins)) == len(bins) > 1
            return bins

        assert labels("is_wild") == ["false", "true"]
        for feature, where, pattern in [
            ("born", ".bin text", r"≤ 2024-\d\d-\d\d"),
            ("weighed", "td:first-child", r"≤ 2024-03-01 \d\d:\d\d"),
            ("weighed", ".bin text", r"≤ \d\d:\d\d"),
            ("tag_number", ".bin text", r"≤ 1000\d{3}"),
        ]:
            assert [
                each for each in labels(feature, where) if not re.fullmatch(pattern, each)
            ] == []


def test_many_classes_do_not_hide_the_feature_that_drifted(console, zoo):
    with serve(zoo) as url:
        predict(url, [animal(n) | {"weight": 29} for n in range(0, 3000, 5)])
        page = console.open(url)
        drifted = console.card("Needs attention").locator("li", has_text="has drifted")
        expect(drifted).to_contain_text(re.compile(r"trainingweight; the scores of \d+ classes"))
        expect(console.card("species")).to_contain_text("1 drifted · 4 stable")
        drifted.get_by_role("link").click()
        expect(page.get_by_role("figure").first).to_contain_text(re.compile("^weightdrifted"))
        expect(page.get_by_role("figure")).to_have_count(5 + 3)
        page.get_by_role("region", name="Training against live").get_by_text("27 more").click()
        expect(page.get_by_role("figure")).to_have_count(5 + 30)


def test_a_table_has_its_whole_definition_and_its_exact_ttl(console, zoo):
    with serve(zoo) as url:
        console.open(url, "tables/feeding")
        expect(console.figure("TTL")).to_have_text("60 hours")
        expect(console.notice("has expired")).to_contain_text("rows last 60 hours")
        shown = {"every": "1d", "delay": "90m", "sql_file": "feeding.sql", "Query": FEEDING}
        for label, text in (shown | {"params": 'kinds = ["hay", "fish"] least = 1.5'}).items():
            expect(console.fact(label)).to_have_text(text)
        console.open(url, "tables/visits")
        expect(console.fact("known")).to_have_text("noted")
        expect(console.fact("renamed_from")).to_have_text("calls")
        expect(console.cells("Columns", "kilos").last).to_have_text("was kg")


@pytest.mark.parametrize("width", [375, 1280])
def test_large_counts_keep_to_one_line(console, url, width):
    def years_later(route):
        status = route.fetch().json()
        for model in status["models"]:
            model |= {"callers": {"app": 123_456_789_012}, "errors": 999_999}
        route.fulfill(json=status)

    console.page.set_viewport_size({"width": width, "height": 700})
    console.page.route("**/status", years_later)
    for route in ["", "models/travel"]:
        page = console.open(url, route)
        requests = console.figure("Requests").first.get_by_title("123,457,789,011")
        expect(requests).to_have_text("123B")
        for count in [requests, console.figure("Errors").first.get_by_text("999,999")]:
            assert count.evaluate("each => each.getClientRects().length") == 1
        assert page.evaluate(OVERFLOWING) == []
    page.unroute_all(behavior="ignoreErrors")


def test_back_and_forward_return_to_the_same_place(console, url):
    page = console.open(url, "catalogue")
    page.set_viewport_size({"width": 1280, "height": 400})
    link = console.card("Tables").get_by_role("link", name="users", exact=True)
    link.scroll_into_view_if_needed()
    left_at = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_have_text("users")
    assert left_at > 0 == page.evaluate("scrollY")
    page.evaluate("scrollTo(0, 150)")
    for go, title, place in [(page.go_back, "Catalogue", left_at), (page.go_forward, "users", 150)]:
        go()
        expect(page.locator("h1")).to_have_text(title)
        assert page.evaluate("scrollY") == place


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


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone(console, url, scheme):
    console.page.set_viewport_size({"width": 375, "height": 700})
    console.page.emulate_media(color_scheme=scheme)
    for route in TRAVEL_PAGES:
        page = console.open(url, route)
        if route == "trace":
            console.send(ROW)
            expect(console.card("Steps")).to_be_visible()
        assert page.evaluate(OVERFLOWING) == [], route
    red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (int(red[0]) < 128) == (scheme == "dark")


@pytest.mark.parametrize("width", [375, 1280])
def test_long_names_and_sentences_wrap(console, zoo, width):
    console.page.set_viewport_size({"width": width, "height": 700})
    with serve(zoo) as url:
        for route in [*ZOO_PAGES, "lineage/table:feeding:grams", "trace/species"]:
            page = console.open(url, route)
            if route == "trace/species":
                console.paste(json.dumps(animal(3)))
                expect(console.card("Steps")).to_be_visible()
            page.locator("details").evaluate_all("all => all.forEach(each => (each.open = true))")
            assert page.evaluate(OVERFLOWING) == [], route
