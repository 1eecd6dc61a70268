"""The whole job from a training script: dataset, fit, save, load, publish, predict and push."""

import pickle

import numpy as np
import pandas as pd
import skewless
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score


def test_a_fitted_model_has_learnt_the_label(travel, bookings):
    scores = travel.score(bookings)
    assert scores.shape == (len(bookings),)
    assert roc_auc_score(bookings.purchased, scores) > 0.75


def test_online_and_offline_agree_bit_for_bit_in_every_form(travel, bookings):
    rows = bookings.iloc[::50]
    scores = travel.score(rows)
    records = rows.to_dict("records")
    assert_array_equal(travel.predict(rows), scores)
    assert_array_equal(travel.predict(records), scores)
    assert_array_equal(travel.score(records), scores)
    assert_array_equal(np.concatenate([travel.predict(row) for row in records]), scores)


def test_raw_scores_are_the_log_odds(travel, bookings):
    rows = bookings.head(100)
    raw = travel.score(rows, raw=True)
    np.testing.assert_allclose(1 / (1 + np.exp(-raw)), travel.score(rows), rtol=1e-12)


def test_a_model_survives_saving_and_pickling(travel, bookings, tmp_path):
    rows = bookings.head(20)
    travel.save(tmp_path / "travel.skw")
    copies = [
        skewless.load(tmp_path / "travel.skw", travel.project),
        skewless.load(str(tmp_path / "travel.skw"), travel.project.path),
        travel.project.model("travel"),
        pickle.loads(pickle.dumps(travel)),
    ]
    for copy in copies:
        assert_array_equal(copy.predict(rows), travel.score(rows))


def test_a_push_counts_from_its_arrival_and_a_backfill_from_its_time(travel_folder):
    project = skewless.Project(travel_folder)
    assert project.publish("clicks")[0]["table"] == "clicks"
    at = pd.Timestamp("2023-03-01 12:00")
    clicks = pd.DataFrame({"user_id": 4, "at": at, "click_id": ["a", "b"], "destination_id": 1})
    row = {"user_id": 4, "destination_id": 1, "user_latitude": 0, "user_longitude": 0}
    row["booking_date"] = at + pd.Timedelta(minutes=1)

    nothing = dict.fromkeys(["filtered", "skipped", "duplicates", "revised", "deleted"], 0)
    assert project.push("clicks", clicks) == {"rows": 2, **nothing}
    assert project.dataset("travel", row)["recent.count_1h"] == 0
    project.push("clicks", clicks.assign(click_id=["c", "d"]).to_dict("records"), backfill=True)
    assert project.dataset("travel", row)["recent.count_1h"] == 2
