"""The console's form that traces a request."""

import json
import math
import re

import pytest
import served
from playwright.sync_api import expect
from served import BIG_KEY, ROW, animal, fetch, read_rows, refusal, serve, skewless

pytest_plugins = ["browsing"]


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
    expect(page.locator("label:has([aria-invalid=true]) code")).to_have_text(["user_id"])
    console.send(ROW | {"stock.rooms": "3"})
    expect(page.get_by_text("No prediction")).to_be_visible()
    expect(page.locator("[aria-invalid]")).to_have_count(0)
    expect(console.cells("Features", "stock.rooms")).to_have_text(["stock.rooms", "3"])


def test_64_bit_ints_and_floats_keep_their_digits(console, shop):
    with serve(shop) as url:
        console.open(url, "trace")
        row = {"id": BIG_KEY, "sizes": [2**63 - 1, -(2**63)]}
        console.paste(json.dumps({"instances": [row]}))
        sent = console.step("request").locator(".value")
        expect(sent).to_have_text([str(BIG_KEY), str(row["sizes"])])
        expect(console.step("more").locator(".value")).to_have_text(repr(0.1 + 0.2))


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": ROW},
        {"inputs": {name: [x, x] for name, x in ROW.items()}},
        {"dataframe_split": {"columns": [name.upper() for name in ROW], "data": [[*ROW.values()]]}},
        [ROW],
    ],
    ids=["scalars", "two rows", "capitals", "array"],
)
def test_pasted_json_is_sent_as_it_is_and_fills_the_fields(console, url, body):
    page = console.open(url, "trace/travel")
    with page.expect_request("**/trace/travel") as sent:
        console.paste(json.dumps(body, indent=1))
    assert sent.value.post_data == json.dumps(body, indent=1)
    expect(page.get_by_label(re.compile("^user_latitude "))).to_have_value(ROW["user_latitude"])
    has_two = body == {"inputs": {name: [x, x] for name, x in ROW.items()}}
    expect(console.notice("the first of the body's 2 rows")).to_have_count(int(has_two))

    console.send({"destination_id": "7"})
    expect(console.step("place")).to_contain_text("destination_id = 7")


def test_a_misspelt_field_is_refused_as_it_is_for_any_client(console, zoo):
    console.expected.append("status of 400")
    body = json.dumps({"inputs": {"weight": 3, "is_wlid": True}})
    with serve(zoo) as url:
        status, reply = refusal(f"{url}/invocations", body)
        assert (status, reply["field"]) == (400, "is_wild")
        page = console.open(url, "trace/species")
        console.paste(body)
        expect(page.get_by_role("alert")).to_contain_text(reply["message"].replace("`", ""))
        expect(page.locator("label:has([aria-invalid=true]) code")).to_have_text(["is_wild"])


def raw_score(console):
    """The one that is shown, which the rows above it must add up to."""
    expect(console.cells("Features", "Base value").last).to_be_visible()
    *parts, total = map(float, console.card("Features").locator(".share").all_inner_texts())
    assert math.fsum(parts) == pytest.approx(total, abs=1e-12)
    return total


def test_contributions_and_their_base_value_add_up_to_the_prediction(console, url):
    console.open(url, "trace/travel")
    console.send(ROW)
    prediction = float(console.figure("prediction").inner_text())
    assert 1 / (1 + math.exp(-raw_score(console))) == pytest.approx(prediction, abs=1e-12)


def test_of_many_classes_the_likeliest_is_explained_first(console, zoo):
    with serve(zoo) as url:
        page = console.open(url, "trace/species")
        console.paste(json.dumps(animal(17)))
        expect(page.locator(".answer dt:visible").first).to_have_text("prediction_species_17")
        expect(page.locator(".answer dt:visible")).to_have_count(4)
        likeliest = raw_score(console)
        page.get_by_label("Towards").select_option("prediction_species_3")
        shares = [float(console.figure(f"prediction_species_{n}").text_content()) for n in [17, 3]]
        assert likeliest - raw_score(console) == pytest.approx(math.log(shares[0] / shares[1]))
