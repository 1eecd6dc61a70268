"""Hands rows of any kind to the library, and gives results back in the same kind.

Only the columns that a call reads are converted, so the others may hold anything. pandas and Polars
are never imported here: whoever has one of their frames has imported them already.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from skewless import _native
from skewless._errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


class ArrowStream(Protocol):
    """A frame of any library that has the Arrow C stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


PathLike: TypeAlias = "str | os.PathLike[str]"
Record: TypeAlias = Mapping[str, Any]
Rows: TypeAlias = "pd.DataFrame | pl.LazyFrame | ArrowStream | PathLike | Record | Sequence[Record]"


class CsvFile:
    """A path to CSV (a file, folder or glob), with how it was saved. It goes wherever rows do.

    The settings are those of a table's `csv`, such as `decimal=","` or `dates="dmy"`.
    """

    def __init__(self, path: PathLike, **settings: str | int | bool | list[str]) -> None:
        self._path = _located(path)
        self._csv_settings = json.dumps(settings)
        # Refuses a wrong setting now, not when the rows are read.
        _native.Rows.file(self)

    def __fspath__(self) -> str:
        return self._path

    def __repr__(self) -> str:
        return f"skewless.CsvFile({self._path!r}, **{json.loads(self._csv_settings)})"


def _located(path: PathLike) -> str:
    text = os.fspath(path)
    return text if "://" in text else os.path.abspath(text)


class Given:
    """Rows of one kind."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def to_native(self, inputs: _native.Inputs) -> _native.Rows:
        raise NotImplementedError

    def headings(self) -> list[str]:
        """The columns that `with_columns` gives back."""
        return []

    def with_columns(self, columns: ArrowStream) -> Any:
        """A copy with these columns, each in place of its namesake or else at the end."""
        raise NotImplementedError

    def column(self, name: str) -> pa.Array[Any] | pa.ChunkedArray[Any]:
        raise NotImplementedError

    def with_features(self, features: _native.Frame, inputs: _native.Inputs) -> Any:
        """As `with_columns`. A dict or struct that a feature replaces leaves its members."""
        parents = inputs.parents(self.headings())
        if not parents:
            return self.with_columns(features)
        import pyarrow as pa

        added = to_arrow(features)
        for name in [name for name in parents if name in added.column_names]:
            members = pa.table({name: self.column(name)}).flatten()
            for path, member in zip(members.column_names, members.columns, strict=True):
                if path not in added.column_names:
                    added = added.append_column(path, member)
        return self.with_columns(added)


class File(Given):
    def to_native(self, inputs: _native.Inputs) -> _native.Rows:
        path = self.rows
        return _native.Rows.file(path if isinstance(path, CsvFile) else _located(path))


class Records(Given):
    def to_native(self, inputs: _native.Inputs) -> _native.Rows:
        for number, row in enumerate(self.rows, 1):
            if not isinstance(row, Mapping):
                raise InputError(f"rows, row {number}: it is not a dict, and fields bind by name")
        return inputs.records([dict(row) for row in self.rows])

    def headings(self) -> list[str]:
        first = self.rows[0] if self.rows else {}
        return [key for key in first if isinstance(key, str) and all(key in it for it in self.rows)]

    def column(self, name: str) -> pa.Array[Any] | pa.ChunkedArray[Any]:
        return _as_arrow(name, [row[name] for row in self.rows])

    def with_columns(self, columns: ArrowStream) -> Any:
        added = to_arrow(columns).to_pylist() or [{}] * len(self.rows)
        return [{**row, **new} for row, new in zip(self.rows, added, strict=True)]


class OneRecord(Records):
    def __init__(self, row: Record) -> None:
        super().__init__([row])

    def with_columns(self, columns: ArrowStream) -> Any:
        return super().with_columns(columns)[0]


class Frame(Given):
    def select(self, positions: list[int], inputs: _native.Inputs) -> ArrowStream:
        raise NotImplementedError

    def to_native(self, inputs: _native.Inputs) -> _native.Rows:
        headings = self.headings()
        read = inputs.bind(headings)
        unread = [name for position, name in enumerate(headings) if position not in read]
        return _native.Rows.frame(self.select(read, inputs), unread)


class ArrowFrame(Frame):
    def headings(self) -> list[str]:
        return list(self.rows.schema.names)

    def column(self, name: str) -> pa.Array[Any] | pa.ChunkedArray[Any]:
        return self.rows[name]

    def select(self, positions: list[int], inputs: _native.Inputs) -> ArrowStream:
        selected: ArrowStream = self.rows.select(positions)
        return selected

    def with_columns(self, columns: ArrowStream) -> Any:
        import pyarrow as pa

        added, result = to_arrow(columns), self.rows
        for name, column in zip(added.column_names, added.columns, strict=True):
            values = column.combine_chunks() if isinstance(result, pa.RecordBatch) else column
            namesakes = result.schema.get_all_field_indices(name)
            for position in namesakes:
                result = result.set_column(position, name, values)
            if not namesakes:
                result = result.append_column(name, values)
        return result


class PolarsFrame(Frame):
    def headings(self) -> list[str]:
        return list(self.rows.columns)

    def column(self, name: str) -> pa.Array[Any] | pa.ChunkedArray[Any]:
        return self.rows[name].to_arrow()

    def select(self, positions: list[int], inputs: _native.Inputs) -> ArrowStream:
        import polars as pl

        # Without a column, the frame would lose its height.
        selected = self.rows[:, positions] if positions else self.rows[:, :1]
        for name, dtype in selected.schema.items():
            if dtype == pl.Object:
                raise InputError(f"frame: column `{name}` holds Python objects, which have no type")
        # Polars exports a column of no type with a buffer that the Arrow format doesn't have.
        typed = {pl.Null: pl.Boolean, pl.List(pl.Null): pl.List(pl.Boolean)}
        casts = {name: typed[dtype] for name, dtype in selected.schema.items() if dtype in typed}
        frame: ArrowStream = selected.cast(casts)
        return frame

    def with_columns(self, columns: ArrowStream) -> Any:
        import polars as pl

        return self.rows.with_columns(pl.DataFrame(columns).get_columns())


class LazyPolarsFrame(PolarsFrame):
    def __init__(self, rows: pl.LazyFrame) -> None:
        super().__init__(rows.collect())

    def with_columns(self, columns: ArrowStream) -> Any:
        return super().with_columns(columns).lazy()


class PandasFrame(Frame):
    """A named level of the index is read like a column, unless a column has its name."""

    def __init__(self, rows: pd.DataFrame) -> None:
        super().__init__(rows)
        named = [name for name in rows.index.names if name is not None]
        self.levels = [name for name in named if name not in rows.columns]

    def headings(self) -> list[str]:
        return [str(name) for name in [*self.rows.columns, *self.levels]]

    def column(self, name: str) -> pa.Array[Any] | pa.ChunkedArray[Any]:
        return _as_arrow(name, self.rows[name])

    def select(self, positions: list[int], inputs: _native.Inputs) -> ArrowStream:
        import pyarrow as pa

        headings, width = self.headings(), len(self.rows.columns)
        parents = inputs.parents(headings)
        # The first column only keeps the height, for when no other is read.
        table = pa.table([pa.nulls(len(self.rows))], names=[""])
        for position in positions:
            if position < width:
                values = self.rows.iloc[:, position]
            else:
                values = self.rows.index.get_level_values(self.levels[position - width])
            name = headings[position]
            if values.dtype == object and name in parents and _has_dicts(values):
                dicts = [None if na else it for it, na in zip(values, values.isna(), strict=True)]
                inside = to_arrow(_native.convert_dicts(inputs, name, dicts))
                for path, member in zip(inside.column_names, inside.columns, strict=True):
                    table = table.append_column(path, member)
                continue
            if not _has_one_type(values):
                column = to_arrow(_native.convert_objects(inputs, name, values.tolist()))[0]
            else:
                column = _as_arrow(name, values)
            table = table.append_column(name, column)
        selected: ArrowStream = table.remove_column(0)
        return selected

    def with_columns(self, columns: ArrowStream) -> Any:
        import pandas as pd
        import pyarrow as pa

        # By default a null would turn ints into floats, and bools into objects.
        nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        added = to_arrow(columns).to_pandas(types_mapper=nullable.get)
        if added.columns.empty:
            return self.rows.copy()
        # By position, since an index may repeat itself.
        own = self.rows.reset_index(drop=True)
        is_replaced = added.columns.isin(own.columns)
        for name in added.columns[is_replaced]:
            own[name] = added[name]
        result = pd.concat([own, added.loc[:, ~is_replaced]], axis="columns")
        result.index, result.attrs = self.rows.index, self.rows.attrs
        return result


def _has_dicts(values: pd.Series[Any] | pd.Index[Any]) -> bool:
    """A list in place of a dict counts too, so that it is refused as that."""
    return any(isinstance(value, dict | list) for value in values)


def _as_arrow(name: str, values: Any) -> pa.Array[Any] | pa.ChunkedArray[Any]:
    import pyarrow as pa

    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise InputError(f"frame: column `{name}` can't be read: {error}") from None


def _has_one_type(values: pd.Series[Any] | pd.Index[Any]) -> bool:
    """Whether pyarrow gives these values their meaning. Any others are converted one by one.

    It would take the type of objects from the first, and a type it doesn't know for its storage.
    """
    import numpy as np
    import pandas as pd

    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _has_one_type(dtype.categories)
    if not isinstance(dtype, np.dtype):
        known = pd.ArrowDtype | pd.StringDtype | pd.DatetimeTZDtype | pd.BooleanDtype
        masked = pd.arrays.IntegerArray | pd.arrays.FloatingArray
        return isinstance(dtype, known) or isinstance(values.array, masked)
    if dtype.kind != "O" or pd.api.types.infer_dtype(values) in ("string", "bytes", "empty"):
        return True
    # Embeddings are too many numbers to take one by one.
    kinds = {row.dtype if type(row) is np.ndarray else None for row in values if row is not None}
    return len(kinds) == 1 and getattr(kinds.pop(), "kind", "O") in "fiu"


def to_arrow(frame: ArrowStream) -> pa.Table:
    import pyarrow as pa

    return pa.table(frame)


def _is_a(rows: object, module: str, name: str) -> bool:
    return isinstance(rows, getattr(sys.modules.get(module), name, ()))


def given(rows: Any) -> Given:
    """Tells what kind of rows these are."""
    if isinstance(rows, str | os.PathLike):
        return File(rows)
    if isinstance(rows, Mapping):
        return OneRecord(rows)
    if isinstance(rows, list | tuple):
        return Records(rows)
    if _is_a(rows, "pandas", "DataFrame"):
        return PandasFrame(rows)
    if _is_a(rows, "polars", "DataFrame"):
        return PolarsFrame(rows)
    if _is_a(rows, "polars", "LazyFrame"):
        return LazyPolarsFrame(rows)
    if _is_a(rows, "pyarrow", "RecordBatch") or _is_a(rows, "pyarrow", "Table"):
        return ArrowFrame(rows)
    # A single column has the stream interface too.
    is_column = hasattr(rows, "dtype") or _is_a(rows, "pyarrow", "ChunkedArray")
    if hasattr(rows, "__arrow_c_stream__") and not is_column:
        return ArrowFrame(to_arrow(rows))
    raise InputError(
        f"a `{type(rows).__name__}` can't be read as rows\n"
        "hint: give a pandas, Polars or Arrow frame, a path, a dict or a list of dicts"
    )


def to_native(rows: Rows, inputs: _native.Inputs) -> _native.Rows:
    return given(rows).to_native(inputs)
