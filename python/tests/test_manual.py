"""The manual's Python runs, and the table in its page of concepts is what Skewless computes."""

import re

import skewless
from support import ROOT, run_python


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_readmes_python_runs(travel_folder, monkeypatch):
    monkeypatch.chdir(travel_folder)
    [transform] = [it for it in blocks("README.md", "python") if "@transform" in it]
    (travel_folder / "transforms" / "distance.py").write_text(transform)
    run_python("-c", "\n".join(blocks("README.md", "python")))
    assert (travel_folder / ".skewless/models/travel.skw").exists()


def test_the_python_page_runs_from_top_to_bottom(travel_folder, monkeypatch):
    monkeypatch.chdir(travel_folder.parent)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{travel_folder.parent}/mlflow.db")
    run_python("-c", "\n".join(blocks("docs/python.md", "python")))
    assert (travel_folder.parent / "travel.skw").exists()


def test_a_row_sees_what_the_concepts_say(tmp_path):
    page = "docs/concepts.md"
    (tmp_path / "skewless.toml").write_text(blocks(page, "toml")[0])
    (tmp_path / "prices.csv").write_text(blocks(page, "csv")[0])
    stated = re.findall(r"^\| (\d\d:\d\d) \| (\w+) \| (\d+) \|", (ROOT / page).read_text(), re.M)
    assert len(stated) == 4

    rows = [{"hotel": 7, "at": f"2024-03-01 {time}"} for time, _, _ in stated]
    seen = skewless.Project(tmp_path).dataset("quote", rows)
    assert [(row["rate.price"], row["rate.changes_1h"]) for row in seen] == [
        (None if price == "null" else float(price), int(count)) for _, price, count in stated
    ]
