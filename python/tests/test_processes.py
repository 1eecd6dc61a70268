"""Forks, threads and Ctrl-C. Each scenario runs in an interpreter of its own, in `scenarios.py`."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, free_port, listening, run_python

DEFINITIONS = """
transforms.guest = "misbehaving.wasm"

[tables.events]
keys = { user = "int" }
time = "at"
windows.seen = { count = "*", over = "1w" }

[models.m]
request = { user = "int", x = "int", at = "timestamp" }
time = "at"
label = "y"
features = ["checked", "recent.seen"]
lookups.recent = { table = "events" }
derive.checked = "endless_loop(x)"
lightgbm = { num_iterations = 10, num_threads = 2 }

[models.endless]
request = { x = "int" }
label = "y"
holdout = 0
features = ["x"]
lightgbm = { num_iterations = 1000000000, num_threads = 2 }

[models.slow]
request = { x = "int" }
features = ["slow"]
derive.slow = "spins(x)"
"""


@pytest.fixture
def run(tmp_path):
    def run(scenario, more_definitions=""):
        (tmp_path / "skewless.toml").write_text(DEFINITIONS + more_definitions)
        shutil.copy(ROOT / "crates/wasm/tests/guests/misbehaving.wasm", tmp_path)
        return run_python(Path(__file__).with_name("scenarios.py"), scenario, tmp_path).strip()

    return run


@pytest.mark.parametrize(
    "scenario",
    [
        "children_do_the_whole_job",
        "a_child_outlives_its_parent",
        "a_child_keeps_the_time_limit",
        "forks_while_threads_push_and_predict",
        "forks_during_a_fit",
        "lightgbm_trains_in_a_child_after_our_fit",
        "we_fit_in_a_child_after_lightgbm",
        "ctrl_c_stops_a_fit",
        "ctrl_c_stops_a_dataset",
        "a_second_ctrl_c_leaves_a_locked_table",
        "c_streams_work_during_a_fit",
    ],
)
def test_with_the_embedded_store(run, scenario):
    assert run(scenario) == "done"


@pytest.mark.parametrize(
    "scenario", ["children_do_the_whole_job", "forks_while_threads_push_and_predict"]
)
def test_with_redis(run, scenario, tmp_path):
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with listening(redis, port, cwd=tmp_path):
        online = f'[online]\nurl = "redis://127.0.0.1:{port}"\nnamespace = "test"'
        assert run(scenario, online) == "done"
