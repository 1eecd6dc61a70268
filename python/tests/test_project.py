"""Projects, their errors, the command, and how a model shows itself."""

import ast
import errno
import json
import pickle
import shutil
import signal
import subprocess
import warnings
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skewless
from numpy.testing import assert_array_equal
from support import BIN, PATIENCE, free_port, listening, run_python


def command(*arguments):
    return subprocess.run([BIN / "skewless", *arguments], capture_output=True, text=True)


def test_tables_given_as_frames_fit_the_same_bundle_as_their_files(travel, travel_folder, bookings):
    data = travel_folder / "data"
    tables = {
        "availability": pl.read_csv(data / "availability.csv", try_parse_dates=True),
        "clicks": pd.read_csv(data / "clicks.csv"),
        "users": pd.read_csv(data / "users.csv", converters={"taste": json.loads}),
        "areas": pd.read_csv(data / "areas.csv").to_dict("records"),
    }
    for table in tables:
        (data / f"{table}.csv").unlink()
    project = pickle.loads(pickle.dumps(skewless.Project(travel_folder, tables=tables)))

    model = project.fit("travel", bookings)
    project.publish()

    assert model.summary()["hash"] == travel.summary()["hash"]
    assert_array_equal(model.predict(bookings.head(200)), travel.score(bookings.head(200)))


def test_the_command_fits_and_scores_as_the_library_does(travel, travel_folder, bookings):
    fitted = command("-C", travel_folder, "fit", "travel", "data/bookings.csv", "--json")
    assert json.loads(fitted.stdout)["hash"] == travel.summary()["hash"]
    command("-C", travel_folder, "score", "travel", "data/bookings.csv", "-o", "scores.parquet")
    scores = pd.read_parquet(travel_folder / "scores.parquet")["prediction"]
    assert_array_equal(scores, travel.score(bookings))


def test_the_command_has_the_binarys_exit_statuses(tmp_path):
    assert command("--version").stdout == f"skewless {skewless.__version__}\n"
    assert command("-C", tmp_path, "check").returncode == 1
    wrong = command("fitt")
    assert (wrong.returncode, "Usage: skewless" in wrong.stderr) == (2, True)


def test_the_command_stops_serving_cleanly_on_sigterm(travel):
    port = free_port()
    serve = [BIN / "skewless", "-C", travel.project.path, "serve", f"--listen=127.0.0.1:{port}"]
    with listening(serve, port) as server:
        # An answer shows that it has got as far as heeding signals.
        run_python("-c", f"import urllib.request as r; r.urlopen('http://127.0.0.1:{port}/ping')")
        server.send_signal(signal.SIGTERM)
        assert server.wait(PATIENCE) == 0


def test_a_project_opened_twice_shares_its_store(travel, travel_folder, bookings, monkeypatch):
    monkeypatch.chdir(travel_folder)
    first, second = skewless.Project(), skewless.Project(travel_folder)
    monkeypatch.chdir("/")
    travel.save(travel_folder / "travel.skw")
    first.publish()
    rows = bookings.head(10)
    for project in [first, second]:
        model = skewless.load(travel_folder / "travel.skw", project)
        assert_array_equal(model.predict(rows), travel.score(rows))


def test_a_project_whose_state_was_deleted_publishes_where_others_see_it(travel, travel_folder):
    stale = skewless.Project(travel_folder)
    stale.publish("areas")
    shutil.rmtree(travel_folder / ".skewless")
    skewless.Project(travel_folder).publish("clicks")
    assert command("-C", travel_folder, "push", "clicks", "data/clicks.csv").returncode == 0


def test_each_kind_of_failure_has_its_exception(travel, travel_folder, bookings, tmp_path, define):
    unpublished = skewless.Project(travel_folder)
    row = bookings.iloc[0].to_dict()
    travel.save(tmp_path / "good.skw")
    (tmp_path / "bad.skw").write_text("not a zip")
    failures = [
        (skewless.DefinitionError, "skewless.toml:1", lambda: define("tabels = 1")),
        (skewless.NotFoundError, "`travel`", lambda: unpublished.fit("travle", bookings)),
        (skewless.NotFoundError, "not been fitted", lambda: unpublished.model("travel")),
        (skewless.NotFoundError, "`users`", lambda: skewless.Project(travel_folder, tables=typo)),
        (skewless.InputError, "`user_id`", lambda: travel.predict(row | {"user_id": "x"})),
        (skewless.InputError, "row 2: it is not a dict", lambda: travel.predict([row, 1])),
        (
            skewless.ComputeError,
            "2999",
            lambda: travel.predict(row | {"booking_date": "2999-01-01"}),
        ),
        (skewless.StoreError, "publish", lambda: load("good.skw").predict(row)),
        (skewless.BundleError, "bad.skw", lambda: load("bad.skw")),
        (skewless.FileError, "absent.csv", lambda: travel.score(tmp_path / "absent.csv")),
    ]
    typo = {"user": bookings}

    def load(name):
        return skewless.load(tmp_path / name, unpublished)

    for exception, message, fail in failures:
        with pytest.raises(skewless.SkewlessError, match=message) as caught:
            fail()
        assert type(pickle.loads(pickle.dumps(caught.value))) is exception
    assert_array_equal(travel.predict(row), travel.score(row))


def test_a_file_error_has_its_number_and_its_file(travel, tmp_path):
    for path, fail in [
        (tmp_path / "absent.csv", travel.score),
        (tmp_path / "absent.skw", lambda path: skewless.load(path, travel.project)),
    ]:
        with pytest.raises(skewless.FileError) as caught:
            fail(path)
        for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
            assert (error.errno, error.filename) == (errno.ENOENT, str(path))
            assert f"can't read {path}" in str(error)


def test_publish_says_how_to_name_tables(travel):
    with pytest.raises(skewless.InputError, match=r"publish\(\*names\)"):
        travel.project.publish(["clicks"])


def test_only_rows_that_are_scored_as_of_now_are_warned_of(travel, bookings):
    with pytest.warns(skewless.SkewlessWarning) as said:
        assert len(travel.score(bookings.head(2).drop(columns="booking_date"))) == 2
    assert any("scored as of now" in str(warning.message) for warning in said)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(travel.score([])) == 0


def test_a_failed_gate_is_a_compute_error(define):
    model = 'request = { x = "float" }\nlabel = "y"\nfeatures = ["x"]\ngates = ["rmse < 0"]'
    with pytest.raises(skewless.ComputeError, match="fails the gate"):
        define(f"[models.m]\n{model}").fit("m", [{"x": x, "y": x % 7} for x in range(300)])


@pytest.mark.parametrize("names", [[10, 2, 7], ["10", "2", "7"], [0.5, 1.5, 2.5], ["1", "b", "c"]])
def test_classes_have_the_type_of_the_label(define, names):
    model = f'request = {{ x = "float" }}\nlabel = "y"\nfeatures = ["x"]\nclasses = {names}'
    rows = pd.DataFrame({"x": range(300), "y": [names[x // 100] for x in range(300)]})
    model = pickle.loads(pickle.dumps(define(f"[models.m]\n{model}").fit("m", rows)))
    assert repr(model.classes) == repr(names)
    assert (np.array(model.classes)[model.score(rows).argmax(axis=1)] == rows.y).mean() > 0.9


def test_several_classes_give_a_column_each(define):
    project = define('[models.m]\nrequest = { x = "float" }\nlabel = "y"\nfeatures = ["x"]')
    names = ["low", "mid", "top"]
    model = project.fit("m", [{"x": x, "y": names[x // 100]} for x in range(300)])
    rows = [{"x": 250}, {"x": 50}]
    assert model.classes == names
    assert_array_equal(model.predict(rows).argmax(axis=1), [2, 0])
    assert_array_equal(model.predict(rows), model.score(rows))
    assert (model.predict(rows[0]).shape, model.predict([]).shape) == ((1, 3), (0, 3))


@pytest.mark.parametrize(
    ("label", "objective"),
    [(lambda x: x > 50, "binary"), (lambda x: x / 2, "regression"), (np.int64, "regression")],
)
def test_a_label_in_dicts_keeps_its_type(define, label, objective):
    project = define('[models.m]\nrequest = { x = "float" }\nlabel = "y"\nfeatures = ["x"]')
    rows = [{"x": x, "y": label(x)} for x in range(100)]
    summary = project.fit("m", rows).summary()
    assert summary["objective"].startswith(objective)
    assert summary["hash"] == project.fit("m", pd.DataFrame(rows)).summary()["hash"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_metrics_features_and_lookups(travel):
    page = Page(travel._repr_html_())
    assert {"distance", "place.kind", "availability", "booking_date"} <= set(page.texts)
    assert f"auc {travel.metrics['auc']:.4g}" in page.texts[1]
    assert "10,000 rows" in repr(travel)


def test_names_stay_text_in_a_notebook(define):
    name = "<img src=x> & co"
    project = define(f'[models.m]\nrequest."{name}" = "float"\nlabel = "y"\nfeatures = ["{name}"]')
    page = Page(project.fit("m", pd.DataFrame({name: range(99), "y": range(99)}))._repr_html_())
    assert name in page.texts
    assert "img" not in page.tags


def test_the_package_is_typed_and_its_stubs_match_the_native_module():
    assert Path(skewless.__file__).with_name("py.typed").exists()

    stub = ast.parse(Path(skewless.__file__).with_name("_native.pyi").read_text())
    classes = [node for node in stub.body if isinstance(node, ast.ClassDef)]
    assert {"Project", "Model"} <= {node.name for node in classes}
    for node in classes:
        native = getattr(skewless._native, node.name)
        methods = [item for item in node.body if isinstance(item, ast.FunctionDef)]
        stubbed = {method.name for method in methods if not method.name.startswith("_")}
        public = [name for name in vars(native) if not name.startswith("_")]
        assert stubbed == {name for name in public if callable(getattr(native, name))}


def test_importing_the_package_imports_no_frame_library():
    loaded = run_python("-c", "import skewless, sys; print(*sys.modules)").split()
    assert not {"numpy", "pandas", "polars", "pyarrow", "mlflow", "lightgbm"} & set(loaded)
