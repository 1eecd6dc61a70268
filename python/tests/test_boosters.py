"""A booster from the `lightgbm` package scores, once adopted, exactly as it does there."""

import ctypes

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skewless
from numpy.testing import assert_allclose, assert_array_equal
from support import run_python

DEFINITIONS = """
[models.m]
request = { "unit price" = "float", city = "string", shop = "int", count = "int", new = "bool" }
label = "y"
features = ["unit price", "city", "shop", "count", "new"]
categorical = ["shop"]
"""
SETTINGS = {"verbosity": -1, "num_threads": 1, "min_data_per_group": 5, "cat_smooth": 1}


def synthetic(seed, cities, shops):
    random, size = np.random.default_rng(seed), 1500
    rows = pd.DataFrame(
        {
            "unit price": random.normal(size=size),
            "city": random.choice(cities, size),
            "shop": pd.array(random.choice(shops, size)),
            "count": pd.array(random.integers(0, 9, size)),
            "new": pd.array(random.random(size) < 0.5),
        }
    )
    signal = rows["unit price"] + 2 * (rows.city == "Åre") - 2 * (rows.shop == 700) + rows.new
    rows = rows.mask(random.random(rows.shape) < 0.1)
    return rows.assign(y=signal.astype(float) + random.normal(size=size))


TRAIN = synthetic(0, ["Oslo", "Åre", 'a "b"', "0042"], [700, -3, 12, 5])
# It lacks some of the categories and has new ones, so its own codes would be wrong.
TEST = synthetic(1, ["Åre", "Bern", "0042"], [700, 1, 12])


@pytest.fixture
def project(define):
    return define(DEFINITIONS)


def matrix(project, rows):
    categories = dict.fromkeys(project.categorical("m"), "category")
    return project.dataset("m", rows)[project.features("m")].astype(categories)


def test_a_booster_or_its_file_is_adopted_with_its_categories(project, tmp_path):
    features = matrix(project, TRAIN).iloc[:, ::-1]
    features["city"] = features["city"].cat.reorder_categories(["Åre", "Oslo", "0042", 'a "b"'])
    booster = lightgbm.train(SETTINGS, lightgbm.Dataset(features, TRAIN.y), 20)
    assert all(booster.feature_importance()[[2, 3]] > 0), "it must split on both categories"
    booster.save_model(tmp_path / "model.txt")
    expected = booster.predict(matrix(project, TEST).iloc[:, ::-1])

    for given in [booster, tmp_path / "model.txt", str(tmp_path / "model.txt")]:
        model = project.fit("m", TRAIN.drop(columns="y"), booster=given)
        assert_array_equal(model.score(TEST), expected)
        assert_array_equal(model.predict(TEST.to_dict("records")), expected)


def test_a_booster_is_cut_at_its_best_iteration(project):
    train = lightgbm.Dataset(matrix(project, TRAIN), TRAIN.y)
    valid = train.create_valid(matrix(project, TEST), TEST.y)
    stopping = [lightgbm.early_stopping(5, verbose=False)]
    booster = lightgbm.train(
        SETTINGS | {"eta": 0.5}, train, 99, [valid], callbacks=stopping, keep_training_booster=True
    )
    assert booster.best_iteration < booster.num_trees()
    model = project.fit("m", TRAIN, booster=booster)
    assert_array_equal(model.score(TEST), booster.predict(matrix(project, TEST)))


def test_estimators_are_adopted_with_their_classes(project):
    features, test = matrix(project, TRAIN), matrix(project, TEST)

    def adopt(kind, label):
        estimator = kind(n_estimators=10, **SETTINGS).fit(features, label)
        return estimator, project.fit("m", TRAIN, booster=estimator)

    regressor, model = adopt(lightgbm.LGBMRegressor, TRAIN.y)
    assert_array_equal(model.score(TEST), regressor.predict(test))

    binary, model = adopt(lightgbm.LGBMClassifier, np.where(TRAIN.y > 0, "yes", "no"))
    assert_allclose(model.score(TEST), binary.predict_proba(test)[:, 1], rtol=1e-12)

    grades = pd.qcut(TRAIN.y, 3, ["poor", "fair", "good"]).astype(str)
    several, model = adopt(lightgbm.LGBMClassifier, grades)
    assert model.classes == ["fair", "good", "poor"]
    assert_allclose(model.score(TEST), several.predict_proba(test), rtol=1e-12)


def test_what_is_no_booster_of_these_features_is_refused(project):
    leaky = lightgbm.train(SETTINGS, lightgbm.Dataset(TRAIN[["count", "y"]], TRAIN.y), 1)
    refused = [
        (leaky, "reads `y`, which is no feature"),
        (lightgbm.LGBMRegressor(), "has not been fitted"),
        (object(), "is not a booster"),
    ]
    for booster, message in refused:
        with pytest.raises(skewless.InputError, match=message):
            project.fit("m", TRAIN, booster=booster)


SIDE_BY_SIDE = """
import importlib, sys
from concurrent.futures import ThreadPoolExecutor
for name in sys.argv[2:]:
    importlib.import_module(name)
import lightgbm, numpy, pandas, skewless

x = numpy.random.default_rng(0).normal(size=3000)
rows = pandas.DataFrame({"x": x, "y": numpy.sin(x)})

def ours(_):
    return skewless.Project(sys.argv[1]).fit("m", rows).summary()["hash"]

def theirs(threads):
    settings = {"verbosity": -1, "num_threads": threads, "force_col_wise": True}
    return lightgbm.train(settings, lightgbm.Dataset(rows[["x"]], rows.y), 50).predict(rows[["x"]])

with ThreadPoolExecutor(3) as pool:
    hashes = pool.map(ours, range(4))
    predictions = [theirs(threads) for threads in (1, 4, 2)]
    assert set(hashes) == {ours(0)}
assert all((each == theirs(1)).all() for each in predictions)
print("same")
"""


@pytest.mark.parametrize("order", [("skewless", "lightgbm"), ("lightgbm", "skewless")])
def test_both_lightgbms_train_at_once_in_one_process(define, order):
    project = define('[models.m]\nrequest = { x = "float" }\nlabel = "y"\nfeatures = ["x"]')
    assert run_python("-c", SIDE_BY_SIDE, project.path, *order) == "same\n"


def test_our_lightgbm_is_not_exported_for_theirs_to_find():
    native = ctypes.CDLL(skewless._native.__file__)
    assert hasattr(native, "PyInit__native")
    assert not hasattr(native, "LGBM_BoosterCreate")
