"""What a synthetic project's model reads, so that one peer serves every such project."""

from dataclasses import dataclass
from pathlib import Path

import tomllib


@dataclass
class Window:
    name: str
    function: str
    column: str
    days: int


@dataclass
class Lookup:
    name: str
    source: Path
    key: str
    is_timed: bool
    columns: list[str]
    windows: list[Window]

    @property
    def aggregated(self) -> list[str]:
        return sorted({window.column for window in self.windows} - {"*"})


def lookups(folder: Path, model: str) -> list[Lookup]:
    project = tomllib.loads((folder / "skewless.toml").read_text())
    features = [feature.split(".") for feature in project["models"][model]["features"]]
    found = []
    for name in project["models"][model]["lookups"]:
        table = project["tables"][name]
        (key,) = table["keys"]
        lookup = Lookup(name, folder / table["source"], key, "time" in table, [], [])
        for column in (column for alias, column in features if alias == name):
            if column in table["columns"]:
                lookup.columns.append(column)
            else:
                (function, read), (_, over) = table["windows"][column].items()
                lookup.windows.append(Window(column, function, read, int(over.removesuffix("d"))))
        found.append(lookup)
    return found
