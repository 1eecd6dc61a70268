"""`dataset` in Polars. Usage: PROJECT MODEL ROWS rolling|join OUT."""

import sys
from pathlib import Path

import polars as pl

from peers.definitions import Lookup, Window, lookups

METHODS = {"sum": "sum", "avg": "mean", "min": "min", "max": "max"}


def scan(path: Path, time: str) -> pl.LazyFrame:
    if path.suffix == ".csv":
        return pl.scan_csv(path, schema_overrides={time: pl.Datetime("us", "UTC")})
    return pl.scan_parquet(path)


def static(rows: pl.LazyFrame, lookup: Lookup) -> pl.LazyFrame:
    joined = rows.select(lookup.key).join(
        scan(lookup.source, "at"), on=lookup.key, how="left", maintain_order="left"
    )
    return joined.select(lookup.columns)


def as_of(rows: pl.LazyFrame, lookup: Lookup) -> pl.LazyFrame:
    """Sorts and joins only keys, times and row numbers, and moves the wide columns once."""
    history = scan(lookup.source, "at").collect()
    events = history.lazy().select(lookup.key, "at").with_row_index("match").sort(lookup.key, "at")
    asked = rows.select(lookup.key, "t").with_row_index("row").sort(lookup.key, "t")
    joined = asked.join_asof(
        events, left_on="t", right_on="at", by=lookup.key, check_sortedness=False
    )
    matches = joined.select(pl.col("match").sort_by("row")).collect().to_series()
    return history.select(lookup.columns).rechunk()[matches].lazy()


def rolling_windows(rows: pl.LazyFrame, lookup: Lookup) -> pl.LazyFrame:
    """Sorts the rows in among the events, and slides each window once. Suits busy keys."""
    events = scan(lookup.source, "at").select(lookup.key, *lookup.aggregated, t="at", one=1)
    asked = rows.select(lookup.key, "t").with_row_index("row")
    merged = pl.concat([events, asked], how="diagonal").sort(lookup.key, "t").collect()
    spans = []
    for days in {window.days for window in lookup.windows}:
        groups = merged.lazy().rolling("t", period=f"{days}d", closed="left", group_by=lookup.key)
        windows = [window for window in lookup.windows if window.days == days]
        slid = groups.agg(
            pl.col("one").sum(), *(aggregate(each) for each in windows if each.column != "*")
        )
        spans.append(slid.select(finish(window, pl.col("one")) for window in windows))
    # Groups come out in the order of `merged`, since it is sorted by key.
    together = pl.concat([merged.lazy().select("row"), *spans], how="horizontal")
    return together.drop_nulls("row").sort("row").select(each.name for each in lookup.windows)


def aggregate(window: Window, values: pl.Expr | None = None) -> pl.Expr:
    values = pl.col(window.column) if values is None else values
    result: pl.Expr = getattr(values, METHODS[window.function])()
    return result.alias(window.name)


def finish(window: Window, count: pl.Expr) -> pl.Expr:
    """An empty window counts 0, and has no sum."""
    if window.function == "count":
        return count.fill_null(0).alias(window.name)
    return pl.when(count > 0).then(window.name).alias(window.name)


def joined_windows(rows: pl.LazyFrame, lookup: Lookup) -> pl.LazyFrame:
    """Pairs each row with all its key's events, and groups them. Suits quiet keys."""
    asked = rows.select(lookup.key, "t").with_row_index("row")
    spans = {window.days for window in lookup.windows}
    inside = {days: pl.col("at") >= pl.col("t") - pl.duration(days=days) for days in spans}
    pairs = asked.join(scan(lookup.source, "at"), on=lookup.key)
    grouped = (
        pairs.filter(pl.col("at") < pl.col("t"), inside[max(spans)])
        .group_by("row")
        .agg(
            *(inside[days].sum().alias(f"within_{days}") for days in spans),
            *(
                aggregate(window, pl.when(inside[window.days]).then(window.column))
                for window in lookup.windows
                if window.column != "*"
            ),
        )
    )
    joined = asked.select("row").join(grouped, on="row", how="left", maintain_order="left")
    return joined.select(finish(each, pl.col(f"within_{each.days}")) for each in lookup.windows)


def main(folder: Path, model: str, source: str, formulation: str, out: Path) -> None:
    rows = scan(folder / source, "t").collect().lazy()
    windows = {"rolling": rolling_windows, "join": joined_windows}
    parts = [rows]
    for lookup in lookups(folder, model):
        read = windows[formulation] if lookup.windows else as_of if lookup.is_timed else static
        parts.append(read(rows, lookup).select(pl.all().name.prefix(f"{lookup.name}.")))
    dataset = pl.concat(parts, how="horizontal")
    if out.suffix == ".csv":
        dataset.sink_csv(out)
    else:
        # The codec that Skewless writes, and quicker than the default.
        dataset.sink_parquet(out, compression="snappy")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4], Path(sys.argv[5]))
