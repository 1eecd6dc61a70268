"""A project: a folder with a `skewless.toml`."""

from __future__ import annotations

import datetime
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from skewless import _boosters, _frames, _native, _transforms
from skewless._errors import DefinitionError, InputError, NotFoundError, SkewlessWarning
from skewless._following import Following, Seen
from skewless._frames import PathLike, Record, Rows
from skewless._model import Model

if TYPE_CHECKING:
    import lightgbm
    import polars as pl
    import pyarrow as pa

Time = str | datetime.date
FrameT = TypeVar("FrameT", bound="_frames.ArrowStream | pl.LazyFrame")


class Project:
    """Each call goes by the definitions as they then are. Threads and forked workers may share it.

    `tables` gives rows to read in place of some tables' sources. What doesn't fit in `memory`
    bytes is spilled to disk; the default is half of the machine's. `transforms` are functions of
    this program, which definitions may then call.
    """

    def __init__(
        self,
        path: PathLike = ".",
        *,
        tables: Mapping[str, Rows] | None = None,
        memory: int | None = None,
        transforms: Iterable[Callable[..., Any]] = (),
    ) -> None:
        self._path = Path(path).absolute()
        self._tables = dict(tables or {})
        self._memory = memory
        self._transforms = _transforms.Given(transforms, self._path)
        self._following = Following(self._path, self._transforms, self._transforms.files())
        self._stand_ins = {table: _frames.given(rows) for table, rows in self._tables.items()}
        self._equipped = self._equip(self._following.seen)

    def _current(self) -> _native.Project:
        """The project for one call, which keeps to it. It warns of a broken edit."""
        # A notebook may have changed a constant or a helper since the last call.
        if (files := self._transforms.files()) != self._following.files:
            self._following = Following(self._path, self._transforms, files)
        seen = self._following.look()
        if seen.refusal is not None:
            warnings.warn(seen.refusal, SkewlessWarning, stacklevel=3)
        if self._equipped[0] is not seen:
            self._equipped = self._equip(seen)
        return self._equipped[1]

    def _equip(self, seen: Seen) -> tuple[Seen, _native.Project]:
        native = seen.project
        if self._memory is not None:
            native = native.with_memory(self._memory)
        for table, rows in self._stand_ins.items():
            try:
                native = native.with_table(table, rows.to_native(native.table_inputs(table)))
            except NotFoundError:
                # An edit may remove a table, but it must be there at first.
                if seen.reloads == 0:
                    raise
        return seen, native

    @property
    def path(self) -> Path:
        return self._path

    def features(self, model: str) -> list[str]:
        """The names of a model's features, in order."""
        return [name for name, _ in self._current().features(model)]

    def categorical(self, model: str) -> list[str]:
        """Those of a model's features that are categorical."""
        return [name for name, is_categorical in self._current().features(model) if is_categorical]

    @overload
    def dataset(
        self,
        model: str,
        rows: PathLike,
        *,
        out: PathLike,
        mask: Sequence[str] = (),
        verbatim: bool = False,
    ) -> Path: ...
    @overload
    def dataset(self, model: str, rows: PathLike, *, mask: Sequence[str] = ()) -> pa.Table: ...
    @overload
    def dataset(self, model: str, rows: FrameT) -> FrameT: ...
    @overload
    def dataset(self, model: str, rows: Record) -> dict[str, Any]: ...
    @overload
    def dataset(self, model: str, rows: Sequence[Record]) -> list[dict[str, Any]]: ...
    def dataset(
        self,
        model: str,
        rows: Any,
        *,
        out: PathLike | None = None,
        mask: Sequence[str] = (),
        verbatim: bool = False,
    ) -> Any:
        """The rows with their features added, each as of its own time, in the kind they came in.

        A file gives a `pyarrow.Table`, or with `out`, is streamed into that file. Its `mask`
        columns hold a keyed hash in place of each value. In a CSV, text that a spreadsheet would
        run gets a leading `'`, unless `verbatim`.
        """
        given = _frames.given(rows)
        if out is not None and not isinstance(given, _frames.File):
            raise InputError("`out` is for rows in a file\nhint: a frame gives a frame back")
        if mask and not isinstance(given, _frames.File):
            raise InputError("`mask` is for rows in a file\nhint: a frame keeps its own columns")
        masked = [mask] if isinstance(mask, str) else mask
        project = self._current()
        inputs = project.model_inputs(model, False)
        native = given.to_native(inputs)
        if out is not None:
            project.write_dataset(model, native, masked, os.path.abspath(out), verbatim)
            return Path(out)
        if isinstance(given, _frames.File):
            return _frames.to_arrow(project.dataset(model, native, masked))
        return given.with_features(project.new_features(model, native), inputs)

    def online_features(self, model: str, rows: Rows) -> Any:
        """The rows with their features added from the online store, as `/features` gives them.

        Those are the features of the model's bundle, or until it is fitted, of its definition. A
        file gives a `pyarrow.Table` of the features alone.
        """
        given, online = _frames.given(rows), self._current().online_model(model)
        inputs = online.inputs()
        features = online.features(given.to_native(inputs), given.headings())
        if isinstance(given, _frames.File):
            return _frames.to_arrow(features)
        return given.with_features(features, inputs)

    def fit(
        self,
        model: str,
        rows: Rows,
        *,
        booster: lightgbm.Booster | lightgbm.LGBMModel | PathLike | None = None,
        out: PathLike | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Model:
        """Trains a model, or adopts a `booster` that was trained on its dataset.

        The bundle is written to `out`, or else where `skewless serve` looks for it. `params` are
        LightGBM's, in place of those of the same names in the model's `lightgbm`.
        """
        project = self._current()
        settings = [(name, _as_setting(name, value)) for name, value in (params or {}).items()]
        native = _frames.to_native(rows, project.model_inputs(model, True))
        if booster is None or isinstance(booster, str | os.PathLike):
            return Model(project.fit(model, native, booster, out, settings), self)
        described = _boosters.text_and_classes(booster)
        adopted, scored = project.prepare_adoption(model, native, described, out, settings)
        _boosters.check_predictions(booster, scored, rows)
        project.write_bundle(adopted, out)
        return Model(adopted, self)

    def model(self, name: str) -> Model:
        """The model as it was last fitted in this project."""
        return Model(self._current().fitted(name), self)

    def publish(
        self, *tables: str, force: bool = False, prune: bool = False
    ) -> list[dict[str, Any]]:
        """Makes the online store match history, for these tables or all, and counts their rows.

        `force` reads every file again, and lets it empty a table, break a fitted model, or drop
        pushes that history has lost. `prune` removes the online tables that are no longer
        defined, and sets aside the pushed rows that no definition reads.
        """
        for table in tables:
            if not isinstance(table, str):
                raise InputError(
                    f"a table's name must be a string, not {table!r}\n"
                    'hint: give each name on its own, as in publish("a", "b") or publish(*names)'
                )
        return self._current().publish(tables, force, prune)

    def erase(self, values: Mapping[str, Any] | None = None, /, **columns: Any) -> dict[str, Any]:
        """Removes every stored row with one of these values, and keeps such rows out from then on.

        Give each column a value or many: `erase(user_id=[4, 7], email="a@example.com")`. It says
        what it removed, and names the bundles whose vocabularies hold a value.
        """
        pairs = [
            (column, _as_cell(column, value))
            for column, given in [*(values or {}).items(), *columns.items()]
            for value in (given if _is_many(given) else [given])
        ]
        return self._current().erase(pairs)

    def push(
        self,
        table: str,
        rows: Rows,
        *,
        backfill: bool = False,
        correct: bool = False,
        idempotency_key: str | None = None,
    ) -> dict[str, int]:
        """Appends rows to a table, online and in history, all or none, and counts them.

        They are known from now on. A `backfill` counts as if it had come from the source.
        With `correct`, they replace their events for all times.
        With an `idempotency_key`, the same push can safely be made again for 24 hours.
        """
        project = self._current()
        native = _frames.to_native(rows, project.push_inputs(table))
        return project.push(table, native, backfill, correct, idempotency_key)

    def sql(
        self, query: str, params: Mapping[str, Any] | None = None, *, as_of: Time | None = None
    ) -> pa.Table:
        """Runs a query over the project's tables and files. `params` are its `$names`.

        With `as_of`, it sees only the rows that a snapshot of that time would.
        """
        spelt = {name: _as_toml(value) for name, value in (params or {}).items()}
        return _frames.to_arrow(self._current().sql(query, spelt, _as_text(as_of)))

    def backfill(
        self, table: str, start: Time | None = None, end: Time | None = None, *, force: bool = False
    ) -> dict[str, Any]:
        """Computes a table's missing snapshots from `start` to `end`, and counts them.

        By default that is from its first snapshot to now. `force` computes them all again.
        """
        return self._current().backfill(table, (_as_text(start), _as_text(end)), force)

    def check(self) -> dict[str, Any]:
        """Validates the definitions and runs the data checks. A blocking failure is raised."""
        refusal = self._following.look().refusal
        if refusal is not None:
            raise DefinitionError(refusal)
        return self._current().check()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._path, self._tables, self._memory, self._transforms.functions)

    def __repr__(self) -> str:
        return f"skewless.Project({str(self._path)!r})"


def load(path: PathLike, project: Project | PathLike = ".") -> Model:
    """Loads a bundle, which will read its tables from `project`."""
    project = project if isinstance(project, Project) else Project(project)
    return Model(project._current().load(path), project)


def _reopen(
    path: Path,
    tables: Mapping[str, Rows],
    memory: int | None = None,
    transforms: Iterable[Callable[..., Any]] = (),
) -> Project:
    return Project(path, tables=tables, memory=memory, transforms=transforms)


def _as_text(time: Time | None) -> str | None:
    return time.isoformat() if isinstance(time, datetime.date) else time


def _is_many(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes)


def _as_cell(column: str, value: Any) -> str:
    value = value.as_py() if hasattr(value, "as_py") else value
    if value is None or value != value or isinstance(value, bytes):
        raise InputError(f"{value!r} can't be erased from `{column}`")
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def _as_setting(name: str, value: Any) -> str:
    """As LightGBM reads it: with no quotes, and commas between a list's items."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if _is_many(value) and not isinstance(value, Mapping):
        items = (
            f"[{_as_setting(name, it)}]" if _is_many(it) else _as_setting(name, it) for it in value
        )
        return ",".join(items)
    if not isinstance(value, str | int | float):
        raise InputError(f"the parameter `{name}` can't be {value!r}")
    if isinstance(value, float) and value.is_integer():
        # A search over `num_leaves` often gives 7.0, and LightGBM wants 7.
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)
