"""Writes each target's first inputs. Usage: seed.py FOLDER"""

import datetime
import io
import struct
import sys
import zipfile
from pathlib import Path

import lightgbm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).parent.parent
BUNDLE = ROOT / "tests/formats/second/state/models/m.skw"


def boosters() -> list[bytes]:
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 9, (300, 3)).astype(float), rng.integers(0, 3, 300)
    x[::7, 1] = np.nan
    kinds: list[dict[str, object]] = [
        {"objective": "binary"},
        {"objective": "multiclass", "num_class": 3},
        {"linear_tree": True},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5, "zero_as_missing": True},
    ]
    small = {"num_leaves": 4, "min_data_per_group": 5, "verbosity": -1}
    trained = (
        lightgbm.train(small | kind, lightgbm.Dataset(x, y, categorical_feature=[0]), 2)
        for kind in kinds
    )
    texts = (booster.model_to_string().split("parameters:")[0] for booster in trained)
    return [text.encode() for text in texts]


def bundles() -> list[bytes]:
    with zipfile.ZipFile(BUNDLE) as bundle:
        files = [name.encode() + b"\n" + bundle.read(name) for name in bundle.namelist()]
    return [*files, BUNDLE.read_bytes()]


def requests() -> list[bytes]:
    table = pa.table(
        {
            "flag": [True, None],
            "count": [1, 2],
            "price": [0.5, None],
            "name": pa.array(["a", "a"]).dictionary_encode(),
            "at": [datetime.datetime(2024, 1, 1), None],
            "prices": [[1.0], []],
            "names": [["a", None], None],
        }
    )
    bodies = [
        b'{"instances": [{"flag": true, "count": "3", "price": NaN, "names": ["a", null]}]}',
        b'{"context": {"at": "2024-01-01T10:00:00+02:00"}, "inputs": {"count": [1, 2.0]}}',
        b'{"dataframe_split": {"columns": ["name"], "data": [["\\u00e9"]]}}',
        b'{"inputs": {"count": [1]}, "params": {"explain": true}}',
        b'cflag,count,price,at,counts\nTRUE,3.0,1e3,2024-01-01 10:00,"[1, 2]"\n',
        b'c\xef\xbb\xbfTitle\r\nPrice;Name\r\n1.200,5;"a""b"\r\n',
    ]
    for compression in ("none", "snappy", "zstd", "gzip"):
        pq.write_table(table, file := io.BytesIO(), compression=compression)
        bodies.append(b"p" + file.getvalue())
    with pa.ipc.new_stream(file := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    return [*bodies, b"a" + file.getvalue()]


def expressions() -> list[bytes]:
    return [
        b"coalesce(-i * 2, f / 0, 1e3) >= 3 and not b or s is not null",
        b"hour(t, s) + seconds_between('2024-01-01', t) + size(l)",
        b"json_get(concat(\"s\", 'a''b'), geohash(f, 2, i))",
        (ROOT / "models/travel/skewless.toml").read_bytes(),
    ]


def python_files() -> list[bytes]:
    """Each transform of the compiler's corpus, after the rest of its file."""
    files = []
    for path in sorted((ROOT / "crates/compiler/tests/corpus").glob("*.py")):
        parts = path.read_bytes().split(b"\n\n\n")
        shared = [part for part in parts if not part.startswith(b"@transform")]
        files += [b"\n".join([*shared, part]) for part in parts if part not in shared]
    return files


def guest_replies() -> list[bytes]:
    column, items = struct.pack("<5I", 1, 40, 56, 44, 20), struct.pack("<5I", 1, 0, 56, 44, 0)
    memory = column + items + bytes([1, 1, 0, 0]) + struct.pack("<3I", 0, 1, 2) + b"ab" + bytes(30)
    return [bytes([kind, 1]) + memory for kind in range(8)]


def main() -> None:
    seeds = {
        "booster": boosters(),
        "bundle": bundles(),
        "expression": expressions(),
        "guest_reply": guest_replies(),
        "python": python_files(),
        "request": requests(),
        "stored_rows": [bytes(8)],
    }
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    main()
