"""An open console says what is wrong, and keeps up with what changes."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import object_store
import pytest
import served
from playwright.sync_api import expect
from served import BIG_KEY, edit, fetch, predict, program, refusal, serve, serve_at, skewless
from support import PATIENCE, free_port, listening

pytest_plugins = ["browsing"]

ROW = {"id": BIG_KEY, "sizes": [1]}
ITEMS = "[tables.items]"
NO_BIG_ITEM = f'{ITEMS}\nchecks.small = {{ range = "id", max = 10 }}'


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """Its process. Commands and servers reach it while this lasts."""
    with (
        object_store.running(tmp_path_factory.mktemp("s3")) as (process, variables),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        yield process


@pytest.fixture(params=["a folder", "an object store"])
def folder(request, tmp_path):
    """A shop that is fitted and published, with nothing wrong. Its state is kept outside it."""
    state = tmp_path / "state"
    if request.param == "an object store":
        request.getfixturevalue("s3")
        state = f"{object_store.BUCKET}/{tmp_path.name}"
    settings = f'history.url = "{state}/history"\nbundles.url = "{state}/bundles"'
    (tmp_path / "shop").mkdir()
    folder = served.make_shop(tmp_path / "shop", settings)
    edit(folder, "deprecated =", "description =")
    skewless(folder, "fit", "shop", "sales.csv")
    skewless(folder, "publish")
    return folder


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def all_is_well(console):
    return console.page.get_by_text("Nothing needs attention")


def test_a_model_whose_requests_all_fail_needs_attention(console, folder):
    edit(folder, ITEMS, f'{ITEMS}\nderive.long = "length(kind) > 5"')
    edit(folder, '"more"]', '"more", "item.long"]')
    skewless(folder, "fit", "shop", "sales.csv")
    problems = console.card("Needs attention")
    with serve(folder) as url:
        page = console.open(url)
        expect(problems).to_contain_text(re.compile("shop can't answer.*long.*publish", re.S))
        assert {refusal(f"{url}/invocations", json.dumps(ROW))[0] for _ in range(50)} == {503}
        expect(problems).to_contain_text("shop failed 50 of its last 50 requests")
        expect(page.get_by_text("0 of 50 requests answered")).to_be_visible()
        expect(console.card("shop").locator(".badge")).to_have_text("can't answer")
        console.card("shop").get_by_role("link").click()
        expect(console.notice("Every request has failed")).to_be_visible()
        expect(console.figure("Requests")).to_have_text("50")

        skewless(folder, "publish")
        expect(console.notice("can't answer")).to_have_count(0)
        predict(url, [ROW])
        expect(console.notice("failed 50 of its last 51 requests")).to_contain_text("long")


def test_bad_requests_show_by_their_field_and_not_by_their_values(console, shop):
    with serve(shop) as url:
        for _ in range(10):
            refusal(f"{url}/invocations", json.dumps(ROW | {"id": "someone's address"}))
        console.open(url)
        expect(console.card("shop").locator(".badge")).to_have_text("failing")
        expect(console.card("Needs attention")).to_contain_text("id was wrong or missing")
        assert "address" not in fetch(f"{url}/status")


def test_refused_pushes_show_on_the_models_that_read_their_table(console, zoo, tmp_path):
    folder = shutil.copytree(zoo, tmp_path / "zoo")
    edit(folder, 'ttl = "60h"', 'ttl = "60h"\nchecks.real = { range = "pen", min = 0 }')
    row = {"pen": -987654, "at": "2024-03-02 10:00:00", served.KILOS: 2.0}
    with serve(folder) as url:
        assert refusal(f"{url}/tables/feeding/rows", json.dumps(row))[0] == 422
        fetch(f"{url}/tables/feeding/rows", json.dumps(row | {"pen": 1}), "application/json")
        console.open(url, "models/appetite")
        expect(console.notice("feeding failed 1 of its last 2 pushes")).to_contain_text("a check")
        assert "-987654" not in fetch(f"{url}/status")


def test_a_check_that_the_server_never_read_shows_while_it_blocks_publish(console, folder):
    other = shutil.copytree(folder, folder.with_name("another checkout"))
    edit(other, ITEMS, NO_BIG_ITEM)
    with serve(folder) as url:
        page = console.open(url)
        expect(all_is_well(console)).to_be_visible()
        command = [program("skewless"), "-C", other, "publish"]
        assert b"`small`" in subprocess.run(command, capture_output=True, timeout=PATIENCE).stderr
        blocked = "items fails its check small, which blocks publish"
        expect(console.card("Needs attention")).to_contain_text(blocked)
        console.card("shop").get_by_role("link").click()
        console.notice(blocked).get_by_role("link").click()
        expect(console.cells("Checks", "small").nth(1)).to_have_text("failed, blocks")

        skewless(folder, "publish")
        page.get_by_role("link", name="Overview").click()
        expect(all_is_well(console)).to_be_visible()


def test_a_typo_in_a_model_that_is_not_served_spoils_nothing_else(console, shop, tmp_path):
    folder = shutil.copytree(shop, tmp_path / "shop")
    draft = '[models.draft]\nrequest.size = "int"\nfeatures = ["sise"]\n[models.shop]'
    edit(folder, "[models.shop]", draft)
    with serve(folder, folder / ".skewless" / "models" / "shop.skw") as url:
        page = console.open(url)
        expect(console.card("shop")).to_contain_text("fitted")
        console.card("Needs attention").get_by_text("has a broken definition").click()
        expect(console.notice("draft has a broken")).to_contain_text("did you mean size?")
        page.get_by_role("link", name="Catalogue").click()
        expect(console.card("Models").locator("li", has_text="draft")).to_contain_text("broken")
        page.get_by_role("link", name="Lineage").click()
        expect(page.locator(".node.table .title")).to_have_text(["items"])
        expect(console.notice("What it reads may be missing")).to_contain_text("draft")
        expect(console.pulse).to_have_text("Live")


def test_open_tabs_follow_edits_and_keep_what_was_typed(console, folder):
    with serve(folder) as url:
        page = console.open(url, "catalogue")
        page.get_by_label("Search").fill("buyers")
        expect(page.get_by_text("Nothing matches")).to_be_visible()
        edit(folder, ITEMS, f'[tables.stock]\nowner = "buyers"\nkeys.id = "int"\n{ITEMS}')
        expect(page.locator(".entries .name")).to_have_text(["stock"])
        expect(page.get_by_label("Search")).to_be_focused()

        page.get_by_role("link", name="Trace").click()
        page.get_by_label(re.compile("^id ")).fill("7")
        edit(folder, 'sizes = "int[]"', 'sizes = "int[]", coupon = "string?"')
        skewless(folder, "fit", "shop", "sales.csv")
        expect(page.get_by_label(re.compile("^coupon "))).to_be_visible()
        expect(page.get_by_label(re.compile("^id "))).to_have_value("7")
        expect(page.get_by_label(re.compile("^id "))).to_be_focused()

        page.get_by_role("link", name="Overview").click()
        edit(folder, ITEMS, "[tables.items")
        expect(console.card("Needs attention")).to_contain_text("the old ones stay in force")
        expect(console.cells("Tables", "items").nth(1)).to_have_text("published")


def test_an_open_tab_follows_a_restart_and_the_callers_of_any_server(console, folder):
    port, secret = free_port(), "s" * 16
    with serve_at(port, folder) as (url, _):
        page = console.open(url, "lineage")
        page.get_by_label("Find").fill("half a na")
    expect(console.pulse).to_have_text("Offline")
    edit(folder, ITEMS, f'[tables.stock]\nkeys.id = "int"\n{ITEMS}')
    with serve_at(port, folder), serve(folder, SKEWLESS_TOKENS=f"till:read:{secret}") as other:
        expect(page.locator(".node.table", has_text="stock")).to_be_visible()
        predict(url, [ROW])
        expect(page.locator(".node.caller .title")).to_have_text(["anonymous"])
        token = {"Authorization": f"Bearer {secret}"}
        assert page.request.post(f"{other}/invocations", data=ROW, headers=token).ok
        expect(page.locator(".node.caller", has_text="till")).to_be_visible()
        expect(page.get_by_label("Find")).to_have_value("half a na")


@pytest.mark.parametrize("folder", ["a folder"], indirect=True)
def test_a_server_that_hangs_is_not_live(console, folder):
    with serve_at(free_port(), folder) as (url, process):
        console.open(url)
        expect(all_is_well(console)).to_be_visible()
        with frozen(process):
            # It says so only while it still waits for the answer, and "Offline" after that.
            expect(console.pulse).to_have_text("Not answering")
            expect(all_is_well(console)).to_have_count(0)
        expect(console.pulse).to_have_text("Live")


@pytest.mark.parametrize("folder", ["an object store"], indirect=True)
def test_an_object_store_that_hangs_is_named_and_hangs_no_page(console, folder, s3):
    with serve(folder) as url:
        console.open(url)
        expect(console.cells("Tables", "items").nth(2)).to_contain_text("ago")
        with frozen(s3):
            expect(console.card("Needs attention")).to_contain_text("The history can't be read")
            console.open(url, "tables/items")
            expect(console.figure("Published")).to_contain_text("ago")
            expect(console.card("Columns")).to_be_visible()
        expect(console.notice("The history can't be read")).to_have_count(0)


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
