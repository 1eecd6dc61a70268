"""The MLflow flavour, and MLflow's own server and client beside ours."""

import contextlib
import json
import os
import sys
import urllib.error
import urllib.request

import mlflow
import pandas as pd
import pytest
import skewless
import skewless.mlflow
from mlflow.pyfunc.scoring_server.client import ScoringServerClient
from numpy.testing import assert_array_equal
from support import BIN, free_port, listening, serving


@pytest.fixture(scope="module")
def logged(travel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        experiment = mlflow.create_experiment("test", str(folder / "artifacts"))
        with mlflow.start_run(experiment_id=experiment):
            info = skewless.mlflow.log_model(travel, registered_model_name="bookings")
        yield info


@pytest.fixture(scope="module")
def ours(travel):
    with serving(travel.project.path) as port:
        yield port


@contextlib.contextmanager
def served_by_mlflow(uri):
    port = free_port()
    serve = [BIN / "mlflow", "models", "serve", "--model-uri", uri]
    serve += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    with listening(serve, port, env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}):
        yield port


@pytest.fixture(scope="module")
def theirs(logged):
    with served_by_mlflow(logged.model_uri) as port:
        yield port


@pytest.fixture
def rows(bookings):
    return bookings.iloc[::400].drop(columns=["search_id", "purchased"])


def post(port, body, content_type="application/json"):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": content_type}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def test_a_logged_model_loads_as_itself_and_as_a_pyfunc(logged, travel, rows):
    expected = travel.score(rows)
    assert_array_equal(skewless.mlflow.load_model(logged.model_uri).score(rows), expected)
    pyfunc = mlflow.pyfunc.load_model("models:/bookings/1")
    zoned = pd.to_datetime(rows.booking_date).dt.tz_convert("Asia/Tokyo")
    for times in [rows.booking_date, zoned, zoned.dt.tz_convert(None)]:
        assert_array_equal(pyfunc.predict(rows.assign(booking_date=times)), expected)


def test_the_signature_is_the_request(logged):
    signature = mlflow.models.get_model_info(logged.model_uri).signature
    assert {column["name"]: column["type"] for column in signature.inputs.to_dict()} == {
        "user_id": "long",
        "destination_id": "long",
        "user_latitude": "double",
        "user_longitude": "double",
        "booking_date": "any",
        "stock.rooms": "long",
        "stock": "any",
    }
    assert signature.outputs.inputs[0].shape == (-1,)


def test_both_servers_give_the_same_answers_to_the_same_bodies(ours, theirs, travel, rows):
    records = rows.to_dict("records")
    gaps = [
        records[0] | {"user_id": None, "stock.rooms": 0},
        records[1] | {"user_latitude": None, "booking_date": "2022-12-23"},
        records[2] | {"booking_date": "2022-12-23T01:00:00-05:00"},
        *records[3:],
    ]
    timeless = rows.drop(columns="booking_date").to_dict("records")
    requests = [
        (records, [{"dataframe_records": records}]),
        (records, [{"dataframe_split": rows.to_dict("split")}]),
        (records, [{"instances": records}]),
        (records, [{"inputs": records}]),
        (records, [{"inputs": rows.to_dict("list")}]),
        (records, [rows.to_csv(index=False).encode(), "text/csv"]),
        (records, [rows.to_parquet(), "application/vnd.apache.parquet"]),
        (gaps, [{"dataframe_records": gaps}]),
    ]
    for given, request in requests:
        expected = (200, {"predictions": travel.score(given).tolist()})
        assert post(ours, *request) == expected
        assert post(theirs, *request) == expected
    assert post(theirs, {"dataframe_records": timeless})[0] == 200


def test_both_servers_name_a_bad_field(ours, theirs, rows):
    bad = [(rows.assign(booking_date="soon"), "soon"), (rows.drop(columns="user_id"), "user_id")]
    for frame, word in bad:
        for port in [ours, theirs]:
            status, reply = post(port, {"dataframe_records": frame.to_dict("records")})
            assert (status, word in reply["message"]) == (400, True)


def test_mlflows_server_changes_no_value_and_drops_no_field(define, tmp_path_factory):
    project = define(
        '[models.m]\nrequest = { flag = "bool", land = "string", units = "int?" }\nlabel = "y"\n'
        'features = ["flag", "land", "units"]\nlightgbm = { num_iterations = 200 }'
    )
    lands = {"NA": 10, "007": 20, None: 30}
    rows = [
        {"flag": flag, "land": land, "units": units, "y": 100 * flag + y + (units or 0)}
        for flag in [False, True]
        for land, y in lands.items()
        for units in [None, 3]
    ]
    saved = str(tmp_path_factory.mktemp("saved") / "model")
    skewless.mlflow.save_model(project.fit("m", rows * 100), saved)
    row = {"flag": "false", "land": "NA", "UNITS": 3}
    requests = [
        ([13], [{"dataframe_records": [row]}]),
        ([13, 130], [{"instances": [row, {"flag": True, "land": None}]}]),
        ([13, 23], [{"inputs": row | {"land": ["NA", "007"]}}]),
        ([13], [{"inputs": [row], "client_request_id": "a", "params": {"temperature": 1}}]),
        ([13, 120], [b"flag,land,UNITS\nfalse,NA,3\ntrue,007,\n", "text/csv; charset=UTF-8"]),
        ([13], [pd.DataFrame([row]).to_parquet(), "application/vnd.apache.parquet"]),
    ]
    with served_by_mlflow(saved) as theirs, serving(project.path) as ours:
        for port in [theirs, ours]:
            for expected, request in requests:
                status, reply = post(port, *request)
                assert (status, reply) == (200, {"predictions": pytest.approx(expected, abs=0.1)})
            assert post(port, {"inputs": [row | {"UNITS": 3.9}]})[0] == 400
        assert post(theirs, row) == (200, post(ours, row)[1]["predictions"])
    frame = pd.DataFrame({"flag": ["false"], "land": ["NA"]})
    assert mlflow.pyfunc.load_model(saved).predict(frame) == pytest.approx([10], abs=0.1)


def test_a_server_whose_handler_has_moved_is_refused_but_the_model_still_loads(logged, monkeypatch):
    monkeypatch.delattr(mlflow.pyfunc.scoring_server, "invocations")
    assert isinstance(mlflow.pyfunc.load_model(logged.model_uri).get_raw_model(), skewless.Model)
    monkeypatch.setitem(sys.modules, "mlflow.pyfunc.scoring_server.app", None)
    with pytest.raises(skewless.BundleError, match="skewless serve"):
        mlflow.pyfunc.load_model(logged.model_uri)


def test_mlflows_scoring_client_works_against_our_server(ours, travel, rows):
    client = ScoringServerClient("127.0.0.1", ours)
    client.ping()
    assert skewless.__version__ in client.get_version()
    for data in [rows, rows.assign(booking_date=pd.to_datetime(rows.booking_date))]:
        assert client.invoke(data).get_predictions("ndarray").tolist() == list(travel.score(rows))


def test_a_model_says_when_its_project_has_moved(define, tmp_path_factory, monkeypatch):
    project = define(
        '[models.m]\nrequest = { x = "float[]", s = "string", b = "bool" }\nlabel = "y"\n'
        'features = ["m", "s", "b"]\nderive.m = "mean(x)"'
    )
    rows = [{"x": [x, 1.0], "s": "ab"[x % 2], "b": x > 9, "y": "uvw"[x // 50]} for x in range(150)]
    rows[0] = dict.fromkeys(rows[0])
    model, elsewhere = project.fit("m", rows), tmp_path_factory.mktemp("elsewhere")
    expected, saved = model.score(rows), str(elsewhere / "model")
    skewless.mlflow.save_model(model, saved)
    moved = project.path.rename(elsewhere / "project")

    with pytest.raises(skewless.FileError, match="SKEWLESS_PROJECT"):
        skewless.mlflow.load_model(saved)
    assert_array_equal(skewless.mlflow.load_model(saved, moved).predict(rows), expected)
    monkeypatch.setenv("SKEWLESS_PROJECT", str(moved))
    assert_array_equal(mlflow.pyfunc.load_model(saved).predict(pd.DataFrame(rows)), expected)
