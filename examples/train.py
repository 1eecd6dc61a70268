"""A training script: fits the travel model, publishes its tables, and predicts from both sides.

skewless init travel
python examples/train.py travel
"""

import sys

import pandas as pd
import skewless


def main(folder: str) -> None:
    project = skewless.Project(folder)
    bookings = pd.read_csv(project.path / "data" / "bookings.csv")

    model = project.fit("travel", bookings)
    print(model)

    from_history = model.score(bookings)
    project.publish()
    online = model.predict(bookings)
    assert (online == from_history).all()
    print(f"{len(online)} predictions are the same online as from history")

    # A row without a time is as of now, so it sees a click that is pushed now.
    row = {"user_id": 4, "destination_id": 16, "user_latitude": 40.71, "user_longitude": -74.01}
    before = model.predict(row)[0]
    click = {"user_id": 4, "at": pd.Timestamp.now("UTC"), "click_id": "new", "destination_id": 16}
    project.push("clicks", click)
    print(f"a click moves the chance of a booking from {before:.3f} to {model.predict(row)[0]:.3f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "models/travel")
