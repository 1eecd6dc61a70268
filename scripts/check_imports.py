"""Fails on any circle of imports between the source files of a crate.

Usage: check_imports.py [CRATE_FOLDER...], which defaults to every folder in crates/.

A file imports another when it names an item that the other defines, whichever re-exports the path
goes through. Declaring a module or re-exporting an item is not an import.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Names = tuple[str, ...]
# The names being looked up, each with its module, since globs can lead back to them.
Trail = tuple[tuple[Names, str], ...]
# For each file, the files that it imports, with the items that it takes from each.
Graph = dict[Path, dict[Path, set[str]]]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
# rustfmt puts the brace that closes a top-level module in the first column.
TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use\s([^;]+);")
ITEM = re.compile(r"^\w[^\n{=:]*?\b(?:const|enum|fn|static|struct|trait|type) (\w+)\b(?! \w)", re.M)
PATH = re.compile(r"(?<![\w$])(?<!::)(?<![^.]\.)\w+(?:::\w+)*\b(?!:[^:])")


def leaves(tree: str) -> Iterator[tuple[str, Names]]:
    """The names that a `use` tree binds, each with its path. A glob binds `*`."""
    prefixes: list[Names] = [()]
    for text, delimiter in re.findall(r"([^{},]*)([{},]|$)", tree):
        words = re.findall(r"\w+|\*", text)
        alias = words[-1] if "as" in words else None
        own = words[:-2] if alias else words
        path = prefixes[-1] + (() if own == ["self"] else tuple(own))
        if delimiter == "{":
            prefixes.append(path)
        elif words:
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


class Module:
    def __init__(self, file: Path) -> None:
        code = TESTS.sub("", COMMENT_OR_LITERAL.sub(" ", file.read_text()))
        uses = [(public, *leaf) for public, tree in USE.findall(code) for leaf in leaves(tree)]
        body = re.sub(r"\bmod \w+;", "", USE.sub("", code))
        self.file = file
        self.items = set(ITEM.findall(body))
        self.bound = {name: path for _, name, path in uses if name != "*"}
        self.globs = [path[:-1] for _, name, path in uses if name == "*"]
        self.paths = {path for public, _, path in uses if not public}
        self.paths |= {tuple(path.split("::")) for path in PATH.findall(body)}


class Crate:
    def __init__(self, folder: Path) -> None:
        self.modules: dict[Names, Module] = {}
        for file in sorted((folder / "src").rglob("*.rs")):
            *parents, stem = file.relative_to(folder / "src").with_suffix("").parts
            name = tuple(parents) if stem in ("lib", "mod") else (*parents, stem)
            self.modules[name] = Module(file)

    def resolve(self, at: Names, path: Names, trail: Trail = ()) -> tuple[Module, str] | None:
        """The item of this crate that `path` names in the module `at`, and where it is defined."""
        if not path or at not in self.modules:
            return None
        module, first, rest = self.modules[at], path[0], path[1:]
        relative = {"crate": (), "self": at, "super": at[:-1]}
        if first in relative:
            return self.resolve(relative[first], rest, trail)
        if rest and (*at, first) in self.modules:
            return self.resolve((*at, first), rest, trail)
        if first in module.items:
            return module, first
        if (at, first) in trail:
            return None
        if first in module.bound:
            leads = [module.bound[first] + rest]
        else:
            leads = [glob + path for glob in module.globs]
        found = (self.resolve(at, lead, (*trail, (at, first))) for lead in leads)
        return next(filter(None, found), None)

    def graph(self) -> Graph:
        graph: Graph = {module.file: {} for module in self.modules.values()}
        for name, module in self.modules.items():
            for home, item in filter(None, (self.resolve(name, path) for path in module.paths)):
                if home is not module:
                    graph[module.file].setdefault(home.file, set()).add(item)
        return graph


def reachable(graph: Graph, start: Path) -> set[Path]:
    seen: set[Path] = set()
    pending = [start]
    while pending:
        new = graph[pending.pop()].keys() - seen
        seen |= new
        pending += new
    return seen


def circles(graph: Graph) -> list[list[Path]]:
    """The groups of files that all reach one another."""
    reach = {file: reachable(graph, file) for file in graph}
    groups = {frozenset(other for other in reach[file] if file in reach[other]) for file in graph}
    return sorted(sorted(group) for group in groups if group)


def faults(folder: Path) -> Iterator[str]:
    graph, source = Crate(folder).graph(), folder / "src"
    for circle in circles(graph):
        yield f"error: {len(circle)} files in {source} import one another"
        for file in circle:
            yield f"  {file.relative_to(source)}"
            for other in sorted(graph[file].keys() & set(circle)):
                yield f"    -> {other.relative_to(source)}: {', '.join(sorted(graph[file][other]))}"


def main() -> None:
    folders = [Path(name) for name in sys.argv[1:]] or sorted(Path("crates").iterdir())
    if not folders or not all((folder / "src").is_dir() for folder in folders):
        sys.exit("error: each argument must be a crate's folder, such as crates/io")
    if found := [line for folder in folders for line in faults(folder)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
