"""Holds the crates and their heavy libraries to the table in docs/internals/architecture.md."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PAGE = Path("docs/internals/architecture.md")
FACADE = "skewless"
NOT_SHIPPED = {"bench", "testkit"}


@dataclass
class Layer:
    builds_on: set[str]
    only_home_of: set[str]


def read_layers() -> dict[str, Layer]:
    """By crate, without the `skewless-` prefix. Each builds only on those listed before it."""
    section = PAGE.read_text().split("\n## Crates\n")[1].split("\n## ")[0]
    layers: dict[str, Layer] = {}
    for row in re.findall(r"^\| `.*", section, flags=re.MULTILINE):
        (crate,), _, named, libraries = (
            re.findall("`(.+?)`", cell) for cell in row.split("|")[1:5]
        )
        below = set(named).union(*(layers[name].builds_on for name in named))
        layers[crate] = Layer(below, set(libraries))
    return layers


def faults(crate: str, dependencies: list[str], layers: dict[str, Layer]) -> list[str]:
    if crate not in layers:
        return [f"{crate} is not in {PAGE}"]
    ours = {name.removeprefix("skewless-") for name in dependencies if name.startswith("skewless")}
    found = [f"{crate} must not use {name}" for name in ours - layers[crate].builds_on]
    for home, layer in layers.items():
        strays = layer.only_home_of.intersection(dependencies) if home != crate else set()
        found += [f"{name} belongs in {home} alone, not in {crate}" for name in strays]
    if crate != FACADE and FACADE not in layers[crate].builds_on:
        sources = Path("crates", crate, "src").rglob("*.rs")
        naming = [path for path in sources if re.search(r"\bProject\b", path.read_text())]
        found += [f"{path} names `Project`, which is the facade's" for path in naming]
    return found


def main() -> None:
    metadata = subprocess.check_output(["cargo", "metadata", "--format-version=1", "--no-deps"])
    layers, found = read_layers(), []
    for package in json.loads(metadata)["packages"]:
        crate = package["name"].removeprefix("skewless-")
        if crate not in NOT_SHIPPED:
            used = [each["name"] for each in package["dependencies"] if each["kind"] != "dev"]
            found += faults(crate, used, layers)
    if found:
        sys.exit("\n".join(f"error: {fault}" for fault in found))


if __name__ == "__main__":
    main()
