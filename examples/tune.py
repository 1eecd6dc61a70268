"""A tuning script: searches with the `lightgbm` package, then hands the best booster to Skewless.

skewless init travel
python examples/tune.py travel
"""

import itertools
import sys

import lightgbm
import numpy as np
import pandas as pd
import skewless


def main(folder: str) -> None:
    project = skewless.Project(folder)
    bookings = pd.read_csv(project.path / "data" / "bookings.csv").sort_values("booking_date")

    train = project.dataset("travel", bookings)
    # LightGBM stores each `category` column's values in the booster, and Skewless reads them there.
    categories = dict.fromkeys(project.categorical("travel"), "category")
    features = train[project.features("travel")].astype(categories)
    cut = len(train) * 4 // 5
    earlier = lightgbm.Dataset(features.iloc[:cut], train["purchased"].iloc[:cut])
    later = earlier.create_valid(features.iloc[cut:], train["purchased"].iloc[cut:])

    trials = []
    for leaves, rate in itertools.product([7, 31], [0.05, 0.2]):
        settings = {"objective": "binary", "num_leaves": leaves, "learning_rate": rate}
        stopping = lightgbm.early_stopping(10, verbose=False)
        booster = lightgbm.train(
            {**settings, "verbosity": -1}, earlier, 200, [later], callbacks=[stopping]
        )
        loss = booster.best_score["valid_0"]["binary_logloss"]
        print(f"{leaves} leaves at rate {rate}: log loss {loss:.4f}")
        trials.append((loss, booster))
    _, best = min(trials, key=lambda trial: trial[0])

    model = project.fit("travel", bookings, booster=best)
    assert np.array_equal(model.score(bookings, raw=True), best.predict(features, raw_score=True))
    print(f"{model} scores as the best booster does, and is ready to serve")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "models/travel")
