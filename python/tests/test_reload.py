"""A project, and its models, while the definitions are edited."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pytest
import skewless

Define = Callable[..., skewless.Project]

PRICES = """
[tables.prices]
source = "prices.csv"
keys = { item = "int" }
columns = { price = "float" }

[models.m]
request = { item = "int" }
label = "y"
features = ["cost"]
lookups.prices.table = "prices"
derive.cost = "prices.price + 1"
lightgbm = { num_iterations = 3, min_data_in_leaf = 1 }
"""
ROWS = [{"item": row % 2, "y": 10.0 * (row % 2) + 0.5} for row in range(100)]


def edit(project: skewless.Project, old: str, new: str) -> None:
    path = project.path / "skewless.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def cost(project: skewless.Project) -> float:
    return float(project.dataset("m", {"item": 1})["cost"])


@pytest.fixture
def project(define: Define, tmp_path: Path) -> skewless.Project:
    (tmp_path / "prices.csv").write_text("item,price\n0,10\n1,20\n")
    return define(PRICES)


def test_the_next_call_goes_by_the_edit(project: skewless.Project) -> None:
    for added in (2, 3):
        edit(project, f"+ {added - 1}", f"+ {added}")
        assert cost(project) == 20 + added


def test_a_broken_edit_warns_and_leaves_the_old_definitions(project: skewless.Project) -> None:
    edit(project, "prices.price +", "prices.prise +")
    with pytest.warns(skewless.SkewlessWarning, match="stay in force.*prise") as caught:
        assert cost(project) == 21
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(skewless.DefinitionError, match="prise"):
        project.check()
    edit(project, "prices.prise + 1", "prices.price + 5")
    assert cost(project) == 25


def test_a_frame_that_stands_in_gives_the_columns_that_an_edit_adds(define: Define) -> None:
    frame = pa.table({"item": [1], "price": [20.0], "tax": [4.0]})
    project = define(PRICES, prices=frame.to_reader())
    assert cost(project) == 21
    edit(project, 'price = "float"', 'price = "float", tax = "float"')
    edit(project, "+ 1", "+ prices.tax")
    assert cost(project) == 24


def test_a_model_reads_the_tables_as_they_are_now_defined(project: skewless.Project) -> None:
    model, rows = project.fit("m", ROWS), [{"item": 0}, {"item": 1}]
    cheap, dear = model.score(rows)
    assert cheap < dear
    (project.path / "swapped.csv").write_text("item,price\n0,20\n1,10\n")
    edit(project, "prices.csv", "swapped.csv")
    assert list(model.score(rows)) == [dear, cheap]


def test_a_model_predicts_from_the_store_that_is_now_named(project: skewless.Project) -> None:
    model = project.fit("m", ROWS)
    project.publish()
    assert model.predict({"item": 1}) == model.score({"item": 1})
    edit(project, "[models.m]", '[online]\nurl = "${UNSET_URL}"\nnamespace = "n"\n[models.m]')
    project.features("m")
    with pytest.raises(skewless.DefinitionError, match="UNSET_URL"):
        model.predict({"item": 1})
