"""Projects for tests to work in. All their data is synthetic."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import skewless

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DO_NOT_TRACK"] = "true"

TRAVEL = Path(__file__).parents[2] / "models" / "travel"


def copy_travel(folder):
    return shutil.copytree(TRAVEL, folder / "travel", ignore=shutil.ignore_patterns(".skewless"))


@pytest.fixture
def travel_folder(tmp_path):
    """A copy of the travel project for one test to change."""
    return copy_travel(tmp_path)


@pytest.fixture(scope="session")
def bookings():
    return pd.read_csv(TRAVEL / "data" / "bookings.csv")


@pytest.fixture(scope="session")
def travel(tmp_path_factory, bookings):
    """The travel model, fitted and published. Tests share it, so none may change its project."""
    project = skewless.Project(copy_travel(tmp_path_factory.mktemp("shared")))
    project.publish()
    return project.fit("travel", bookings)


@pytest.fixture
def define(tmp_path):
    """Makes a project of some definitions, and opens it."""

    def define(definitions, **tables):
        (tmp_path / "skewless.toml").write_text(definitions)
        return skewless.Project(tmp_path, tables=tables)

    return define
