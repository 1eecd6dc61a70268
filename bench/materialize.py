"""Times Feast's `materialize`. Usage: materialize.py ROWS.parquet REDIS_ADDRESS. Prints JSON."""

import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta

from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.types import Float64

COLUMNS = [f"f{index}" for index in range(5)]


def main(rows: str, address: str, folder: str) -> dict[str, object]:
    config = RepoConfig(
        project="bench",
        provider="local",
        registry=f"{folder}/registry.db",
        online_store={"type": "redis", "connection_string": address},
        offline_store={"type": "file"},
        entity_key_serialization_version=3,
    )
    store = FeatureStore(config=config)
    key = Entity(name="k", value_type=ValueType.INT64)
    view = FeatureView(
        name="t",
        entities=[key],
        ttl=timedelta(days=3650),
        schema=[Field(name=name, dtype=Float64) for name in COLUMNS],
        source=FileSource(path=rows, timestamp_field="at"),
    )
    store.apply([key, view])
    started = time.perf_counter()
    store.materialize(datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC))
    seconds = time.perf_counter() - started
    served = store.get_online_features([f"t:{name}" for name in COLUMNS], [{"k": 7}]).to_dict()
    return {"seconds": seconds, "key_7": [served[name][0] for name in COLUMNS]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        result = main(sys.argv[1], sys.argv[2], scratch)
    print(json.dumps(result))
