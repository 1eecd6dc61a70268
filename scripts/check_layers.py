"""Holds the crates and their heavy libraries to the table in docs/internals/architecture.md."""

import json
import subprocess
import sys

# The crates that each may use, without their `skewless-` prefix.
EDGES: dict[str, set[str]] = {
    "udf-macros": set(),
    "udf": {"udf-macros"},
    "core": set(),
    "wasm": {"core", "udf"},
    "forest": {"core"},
    "model": {"core", "forest", "wasm"},
    "train": {"core", "forest"},
    "io": {"core"},
    "store": {"core", "io"},
    "sql": {"core", "io", "model"},
    "registry": {"core", "io", "model", "wasm"},
    "records": {"core", "io", "model", "registry"},
    "tables": {"core", "io", "model", "registry", "store"},
    "offline": {
        "core",
        "forest",
        "io",
        "model",
        "records",
        "registry",
        "sql",
        "store",
        "tables",
        "train",
    },
    "catalogue": {"core", "io", "model", "records", "registry"},
    "serving": {
        "catalogue",
        "core",
        "forest",
        "io",
        "model",
        "records",
        "registry",
        "store",
        "tables",
        "wasm",
    },
    "authoring": {"core", "io", "model", "registry", "wasm"},
    "spark": {"core", "io", "model", "offline", "registry", "store", "tables", "wasm"},
    "kafka": {"core", "io", "model", "registry", "serving", "store", "tables"},
    "server": {"core", "io", "model", "serving", "tables"},
    "skewless": {
        "authoring",
        "catalogue",
        "core",
        "forest",
        "io",
        "kafka",
        "model",
        "offline",
        "records",
        "registry",
        "serving",
        "spark",
        "store",
        "tables",
        "wasm",
    },
    "cli": {"core", "server", "skewless"},
    "python": {"cli", "core", "io", "offline", "serving", "skewless"},
}
HOMES = {
    "adbc_driver_manager": "sql",
    "axum": "server",
    "clap": "cli",
    "datafusion": "sql",
    "fearless_simd": "forest",
    "heed": "store",
    "lightgbm3-sys": "train",
    "object_store": "io",
    "parquet": "io",
    "pyo3": "python",
    "rdkafka": "kafka",
    "redis": "store",
    "wasmtime": "wasm",
}
NOT_SHIPPED = {"bench", "testkit"}


def faults(crate: str, dependencies: list[str]) -> list[str]:
    if crate not in EDGES:
        return [f"{crate} has no place in the layering"]
    ours = [name.removeprefix("skewless-") for name in dependencies if name.startswith("skewless")]
    edges = [f"{crate} must not use {name}" for name in ours if name not in EDGES[crate]]
    strays = [name for name in dependencies if HOMES.get(name, crate) != crate]
    return edges + [f"{name} belongs in {HOMES[name]} alone, not in {crate}" for name in strays]


def main() -> None:
    metadata = subprocess.check_output(["cargo", "metadata", "--format-version=1", "--no-deps"])
    found = []
    for package in json.loads(metadata)["packages"]:
        crate = package["name"].removeprefix("skewless-")
        if crate not in NOT_SHIPPED:
            used = [each["name"] for each in package["dependencies"] if each["kind"] != "dev"]
            found += faults(crate, used)
    if found:
        sys.exit("\n".join(f"error: {fault}" for fault in found))


if __name__ == "__main__":
    main()
