"""The console's search and lineage."""

import itertools
import json

import served
from playwright.sync_api import expect
from served import serve, skewless

pytest_plugins = ["browsing"]


def test_search_needs_every_word_and_outlasts_a_reload(console, url):
    page = console.open(url, "catalogue")
    expect(console.card("Tables").locator("li")).to_have_count(6)
    page.get_by_label("Search").fill("STILL rooms")
    page.reload()
    expect(page.locator(".entries .name")).to_have_text(["availability"])
    expect(page.locator(".hit")).to_have_text(["rooms int"])
    page.get_by_label("Search").fill("haversine_km")
    expect(console.card("Functions")).to_contain_text("lat1: float")
    page.get_by_label("Search").fill("distance_km")
    console.card("Functions").get_by_text("Source").click()
    expect(page.get_by_text("EARTH_RADIUS_KM = 6371.0088")).to_be_visible()
    page.get_by_label("Search").fill("rooms zebra")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page = console.open(url, "models/travel")
    console.card("Transforms").get_by_text("transforms/distance.py").click()
    expect(page.get_by_text("def distance_km(lat1: float")).to_be_visible()


def test_search_takes_paths_ignores_accents_and_agrees_with_the_command(console, zoo):
    finds = {
        "feeding.grams": ["feeding"],
        "FEEDING.gra nunez": ["feeding"],
        "visits.grams": [],
        "species.is_wild": ["species"],
        "fed.grams": ["appetite"],
        "zurich CAFE": ["feeding"],
        "Zu\N{COMBINING DIAERESIS}rich": ["feeding"],
        "kílos_of": ["appetite", "feeding"],
    }
    with serve(zoo) as url:
        page = console.open(url, "catalogue")
        for words, names in finds.items():
            page.get_by_label("Search").fill(words)
            expect(page.locator(".entries .name")).to_have_text(names)
            listed = json.loads(skewless(zoo, "list", words, "--json"))
            kinds = ["models", "tables", "files", "functions"]
            assert [each["name"] for kind in kinds for each in listed[kind]] == names
        page.get_by_label("Search").fill("feeding.grams")
        expect(page.locator(".hit")).to_have_text(["grams float"])


def test_lineage_narrows_to_what_feeds_and_reads_a_column(console, url):
    page = console.open(url, "lineage")
    expect(page.locator(".node.table")).to_have_count(6)
    page.get_by_role("link", name="users.usual_trip_km").press("Enter")
    expect(page.locator(".node.table .title")).to_have_text(["users"])
    expect(page.locator(".node.derived a text")).to_have_text(["stretch", "stretch"])
    page.get_by_label("Find").fill("travel.distance")
    page.keyboard.press("Enter")
    expect(page.locator(".node.table .title")).to_have_text(["destinations"])
    expect(page.locator(".node.transform .title")).to_have_text(["distance_km"])
    expect(console.card("Details")).to_contain_text("distance_km(user_latitude")
    kinds = ["source", "table", "lookup", "derived", "model"]
    lefts = [page.locator(f".node.{kind}").first.bounding_box()["x"] for kind in kinds]
    assert lefts == sorted(set(lefts))


def test_find_ignores_case_and_goes_nowhere_until_asked(console, url):
    page = console.open(url, "lineage")
    find = page.get_by_label("Find")
    find.press_sequentially("PRICE")
    page.locator("h1").click()
    assert page.url == f"{url}/#/lineage"
    find.press("Enter")
    expect(page.locator("h1")).to_have_text("availability.price")
    find.fill("zebra")
    find.press("Enter")
    assert "Nothing" in find.evaluate("input => input.validationMessage")
    find.fill("users (table)")  # As choosing a suggestion does.
    expect(page.locator("h1")).to_have_text("users")


def test_a_table_is_fed_by_its_source_and_not_by_its_own_key(console, url, project):
    console.open(url, "lineage/table:availability")
    expect(console.fact("Fed directly by").locator("a")).to_have_text(["data/availability.csv"])
    lines = [line.split() for line in skewless(project, "lineage", "availability").splitlines()]
    assert ["table", "availability", "data/availability.csv"] in lines


VIEWED = """
[tables.payments]
keys = { card = "int" }
time = "at"
columns = { shop = "int", cents = { type = "int", description = "Before tax" } }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
windows.total = { sum = "cents", over = "1h" }

[models.m]
request = { shop = "int", t = "timestamp" }
time = "t"
lookups.x = { table = "by_shop" }
features = ["x.total"]
"""


def test_a_view_shows_its_parent_and_what_it_inherits(console, tmp_path):
    (tmp_path / "skewless.toml").write_text(VIEWED)
    skewless(tmp_path, "publish")
    with serve(tmp_path) as url:
        page = console.open(url, "tables/by_shop")
        inherited = console.card("Columns").locator("tr", has_text="inherited")
        expect(inherited.locator(".name")).to_have_text(["shop", "at", "card", "cents"])
        expect(inherited.last).to_contain_text("Before tax")
        expect(console.fact("Read by").locator("a")).to_have_text(["m"])
        console.fact("View of").get_by_role("link", name="payments").click()
        expect(console.fact("Read by").locator("a")).to_have_text(["by_shop"])
        page.get_by_role("link", name="cents").click()
        expect(page.locator(".node.table .title")).to_have_count(2)
        expect(page.locator(".node.model .title")).to_have_text(["m"])
        page = console.open(url, "catalogue")
        page.get_by_label("Search").fill("payments")
        expect(page.locator(".entries .name")).to_have_text(["by_shop", "payments"])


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
