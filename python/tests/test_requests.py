"""Nested rows, features from the online store, and a fit's parameters. The data is synthetic."""

import io
import json
import urllib.error
import urllib.request

import mlflow
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skewless
import skewless.mlflow
from support import serving

NESTED = """
[models.m]
request = { risk = { type = "float", path = "device.signals.score" }, "device.os" = "string" }
derive.shown = "upper(device.os) || ':' || risk"
features = ["shown"]
"""
ROWS = [
    {"device": {"os": "ios", "signals": {"score": 0.5, "other": 1}}},
    {"device": {"os": "web", "signals": None}},
    {"device": None},
]


def features(port, model, content_type, body):
    url, headers = f"http://127.0.0.1:{port}/features/{model}", {"Content-Type": content_type}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return json.load(opener.open(urllib.request.Request(url, body, headers)))["features"]


def test_members_bind_in_dicts_structs_and_parquet(define, tmp_path):
    project, table = define(NESTED), pa.Table.from_pylist(ROWS)
    pq.write_table(table, tmp_path / "rows.parquet")
    expected = ["IOS:0.5", None, None]
    assert [row["shown"] for row in project.dataset("m", ROWS)] == expected
    for rows in [table, tmp_path / "rows.parquet", pl.from_arrow(table), pd.DataFrame(ROWS)]:
        assert pa.table(project.dataset("m", rows))["shown"].to_pylist() == expected, type(rows)


def test_members_bind_in_columnar_bodies_and_through_mlflow(define, tmp_path):
    project = define(NESTED + 'label = "y"')
    extra = {"tags": [{"a": 1}], "pairs": [{"key": [1]}]}
    rows = [{"device": row["device"] and {**row["device"], **extra}} for row in ROWS]
    table, parquet, stream = pa.Table.from_pylist(rows), io.BytesIO(), io.BytesIO()
    pq.write_table(table, parquet)
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    with serving(tmp_path) as port:
        for form, body in [("parquet", parquet), ("arrow.stream", stream)]:
            served = features(port, "m", f"application/vnd.apache.{form}", body.getvalue())
            assert [row["shown"] for row in served] == ["IOS:0.5", None, None]

    model = project.fit("m", [{**row, "y": y} for y, row in enumerate(ROWS * 40)])
    skewless.mlflow.save_model(model, tmp_path / "saved", pip_requirements=[])
    loaded = mlflow.pyfunc.load_model(str(tmp_path / "saved"))
    assert (loaded.predict(pd.DataFrame(ROWS)) == model.predict(ROWS)).all()


def test_online_features_are_what_the_server_gives(travel, bookings):
    rows = bookings.head(50)
    with serving(travel.project.path) as port:
        served = features(port, "travel", "text/csv", rows.to_csv(index=False).encode())
    ours = travel.project.online_features("travel", rows.to_dict("records"))
    assert [{name: row[name] for name in served[0]} for row in ours] == served
    framed = travel.project.online_features("travel", rows)
    pd.testing.assert_frame_equal(framed, travel.project.dataset("travel", rows))


def test_params_take_the_place_of_their_namesakes(travel_folder, bookings):
    project = skewless.Project(travel_folder)
    model = project.fit("travel", bookings, params={"n_estimators": 3, "metric": ["auc", "l1"]})
    assert (model.summary()["trees"], set(model.metrics)) == (3, {"auc", "l1"})
    with pytest.raises(skewless.SkewlessError, match="num_leaves"):
        project.fit("travel", bookings, params={"num_leavs": 3})


def test_params_may_be_whole_floats_and_must_have_an_effect(travel_folder, bookings, tmp_path):
    project = skewless.Project(travel_folder)
    assert project.fit("travel", bookings, params={"n_estimators": 2.0}).summary()["trees"] == 2
    (tmp_path / "booster.txt").write_text("tree")
    with pytest.raises(skewless.SkewlessError, match="trained already"):
        project.fit("travel", bookings, booster=tmp_path / "booster.txt", params={"max_depth": 2})


CARDS = """
[models.m]
request.card = { type = "int", path = "card.id" }
request.fee = { type = "float", path = "price.fee" }
request."device.os" = "string"
features = ["card", "device.os", "fee"]
"""


@pytest.mark.filterwarnings("ignore:frame already has a column `fee`")
@pytest.mark.parametrize("kind", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("method", ["dataset", "online_features"])
def test_nested_fields_that_are_features_are_added(define, kind, method):
    row = {"card": {"id": 7, "bank": "b"}, "device": {"os": "ios"}, "price": {"fee": 2}, "fee": 9}
    result = getattr(define(CARDS), method)("m", kind([row]))
    [result] = result if kind is list else pa.table(result).to_pylist()
    members = {"card": 7, "card.id": 7, "card.bank": "b", "device.os": "ios", "fee": 2.0}
    assert result == {**row, **members}


def test_a_column_of_no_dicts_holds_nulls(define):
    project, rows = define(NESTED), pd.DataFrame(ROWS)
    assert project.dataset("m", rows[:0])["shown"].tolist() == []
    assert project.dataset("m", rows[2:])["shown"].isna().tolist() == [True]


@pytest.mark.parametrize("row", [{"risk": 0.5}, {"device": "ios"}, {"device": [{"score": 0.5}]}])
def test_a_nested_field_in_the_wrong_place_is_no_null(define, tmp_path, row):
    request = 'request = { risk = { type = "float?", path = "device.score" } }'
    project = define(f'[models.m]\n{request}\nfeatures = ["risk"]')
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    for rows in [row, pd.DataFrame([row]), pa.Table.from_pylist([row]), tmp_path / "rows.jsonl"]:
        with pytest.raises(skewless.InputError, match=r"`device\.score`, but there is"):
            project.dataset("m", rows)
    with serving(tmp_path) as port, pytest.raises(urllib.error.HTTPError) as refusal:
        features(port, "m", "application/json", json.dumps([row]).encode())
    assert "`device.score`, but there is" in refusal.value.read().decode()
