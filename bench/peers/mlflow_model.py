"""An MLflow model that asks Feast's server for all four lookups in one call.

FLIGHTS_PROJECT and FEAST_PORT say where things are.
"""

import http.client
import os
import threading
from datetime import datetime
from math import nan
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import lightgbm
import mlflow
import numpy as np
import orjson
from mlflow.pyfunc.model import PythonModel

from peers.flights import HOUR, NO_SKY, SKY, WEATHER_TTL, Encoder

VIEWS = {
    "by_origin": ["from_lat", "from_lon", "zone"],
    "by_dest": ["lat", "lon", "alt"],
    "by_tailnum": ["year", "manufacturer", "engines", "seats"],
    "by_origin_hour": ["observed", *SKY],
}
FEATURES = [f"{view}:{column}" for view, columns in VIEWS.items() for column in columns]


class Flights(PythonModel):
    def load_context(self, context: Any) -> None:
        project = Path(os.environ["FLIGHTS_PROJECT"])
        self.encoder = Encoder(project, "small")
        self.booster = lightgbm.Booster(model_file=project / "small.txt")
        self.local = threading.local()

    def look_up(self, entities: dict[str, list[str]]) -> dict[str, list[Any]]:
        if not hasattr(self.local, "feast"):
            port = int(os.environ["FEAST_PORT"])
            self.local.feast = http.client.HTTPConnection("127.0.0.1", port)
        body = orjson.dumps({"features": FEATURES, "entities": entities})
        headers = {"Content-Type": "application/json"}
        self.local.feast.request("POST", "/get-online-features", body, headers)
        reply = orjson.loads(self.local.feast.getresponse().read())
        columns = zip(reply["metadata"]["feature_names"], reply["results"], strict=True)
        return {name: column["values"] for name, column in columns}

    # Without a hint on the input, MLflow doesn't validate it.
    def predict(self, context: Any, model_input, params: Any = None) -> Any:  # type: ignore[no-untyped-def]
        names = model_input.columns.tolist()
        rows = [dict(zip(names, row, strict=True)) for row in model_input.to_numpy().tolist()]
        times = [datetime.fromisoformat(row["predicted_at"]).timestamp() for row in rows]
        entities = {key: [row[key] or "?" for row in rows] for key in ("origin", "dest", "tailnum")}
        entities["origin_hour"] = [
            f"{row['origin']}-{int(now) // HOUR}" for row, now in zip(rows, times, strict=True)
        ]
        found, matrix = self.look_up(entities), []
        for at, (row, now) in enumerate(zip(rows, times, strict=True)):
            (*start, zone), end, plane, (observed, *sky) = (
                [nan if found[name][at] is None else found[name][at] for name in columns]
                for columns in VIEWS.values()
            )
            fresh = sky if now - observed <= WEATHER_TTL else NO_SKY
            matrix.append(self.encoder.features(row, start, ZoneInfo(str(zone)), end, plane, fresh))
        return self.booster.predict(np.array(matrix, dtype=float), num_threads=1)


mlflow.models.set_model(Flights())
