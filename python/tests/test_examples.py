"""The scripts in examples/ run as their docstrings say."""

from support import ROOT, run_python, serving

EXAMPLES = ROOT / "examples"


def test_train_and_then_the_client(travel_folder):
    assert "10000 predictions are the same" in run_python(EXAMPLES / "train.py", travel_folder)
    with serving(travel_folder) as port:
        lines = run_python(EXAMPLES / "client.py", f"http://127.0.0.1:{port}").splitlines()
    assert lines[0] == "clicks in the last hour: 2"
    assert len(lines) == 6


def test_tune(travel_folder):
    assert "scores as the best booster does" in run_python(EXAMPLES / "tune.py", travel_folder)
    assert (travel_folder / ".skewless/models/travel.skw").exists()
