"""Fills Feast's Redis with the flights tables, and saves the MLflow model that reads them.

Usage: PROJECT FOLDER REDIS_PORT. FOLDER becomes the Feast repository, with the model in model/.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, ValueType
from feast.types import Float64, String

from peers.flights import HOUR, SKY, WEATHER_DELAY, WEATHER_TTL, Floats, Tables


def hourly_weather(tables: Tables) -> dict[str, Floats]:
    """Feast keeps one row a key, so the hour of the request is made a part of the key."""
    return {
        f"{origin}-{int(time + age) // HOUR}": (time, *sky)
        for origin, (times, skies) in tables.weather.items()
        for time, sky in zip(times, skies, strict=True)
        for age in range(WEATHER_DELAY, WEATHER_TTL + 1, HOUR)
    }


def fill(store: FeatureStore, key: str, columns: list[str], rows: dict[str, Any]) -> None:
    frame = pd.DataFrame(list(rows.values()), columns=columns)
    frame[key], frame["at"] = list(rows), datetime.now(UTC)
    source = store.repo_path / f"{key}.parquet"
    frame.to_parquet(source)
    entity = Entity(name=key, value_type=ValueType.STRING)
    view = FeatureView(
        name=f"by_{key}",
        entities=[entity],
        schema=[Field(name=name, dtype=String if name == "zone" else Float64) for name in columns],
        source=FileSource(path=str(source), timestamp_field="at"),
    )
    store.apply([entity, view])
    store.write_to_online_store(view.name, frame)


def main(project: Path, folder: Path, port: str) -> None:
    config = {
        "project": "flights",
        "provider": "local",
        "registry": {"path": str(folder / "registry.db"), "cache_ttl_seconds": 0},
        "online_store": {"type": "redis", "connection_string": f"127.0.0.1:{port}"},
        "entity_key_serialization_version": 3,
    }
    (folder / "feature_store.yaml").write_text(json.dumps(config))
    store, tables = FeatureStore(str(folder)), Tables(project, "small")
    origins = {faa: (*tables.airports[faa][:2], zone.key) for faa, zone in tables.zones.items()}
    fill(store, "origin", ["from_lat", "from_lon", "zone"], origins)
    fill(store, "dest", ["lat", "lon", "alt"], tables.airports)
    fill(store, "tailnum", ["year", "manufacturer", "engines", "seats"], tables.planes)
    fill(store, "origin_hour", ["observed", *SKY], hourly_weather(tables))
    code = Path(__file__).with_name("mlflow_model.py")
    mlflow.pyfunc.save_model(str(folder / "model"), python_model=str(code), pip_requirements=[])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
