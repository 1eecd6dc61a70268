"""`dataset` in DuckDB, for one timed lookup. Usage: PROJECT MODEL ROWS asof|rolling|join OUT."""

import sys
from pathlib import Path

import duckdb

from peers.definitions import Lookup, lookups


def as_of(lookup: Lookup) -> str:
    columns = ", ".join(f'{column} AS "{lookup.name}.{column}"' for column in lookup.columns)
    return f"""
        SELECT asked.{lookup.key}, t, {columns} FROM asked
        ASOF LEFT JOIN events ON asked.{lookup.key} = events.{lookup.key} AND t >= events."at"
        ORDER BY place"""


def rolling_windows(lookup: Lookup) -> str:
    columns = ", ".join(
        f"""{each.function}({each.column.replace("*", "one")}) OVER (
            PARTITION BY {lookup.key} ORDER BY micros
            RANGE BETWEEN {each.days * 86_400_000_000} PRECEDING AND 1 PRECEDING
        ) AS "{lookup.name}.{each.name}" """
        for each in lookup.windows
    )
    return f"""
        SELECT {lookup.key}, t, {columns} FROM (
            SELECT {lookup.key}, epoch_us("at") AS micros, 1 AS one, {", ".join(lookup.aggregated)}
            FROM events
            UNION ALL BY NAME SELECT *, epoch_us(t) AS micros FROM asked
        ) QUALIFY place IS NOT NULL ORDER BY place"""


def joined_windows(lookup: Lookup) -> str:
    def within(days: int) -> str:
        return f'epoch_us("at") >= epoch_us(t) - {days * 86_400_000_000}'

    def value(column: str) -> str:
        return column.replace("*", "1")

    columns = ", ".join(
        f"{each.function}(CASE WHEN {within(each.days)} THEN {value(each.column)} END)"
        f' AS "{lookup.name}.{each.name}"'
        for each in lookup.windows
    )
    return f"""
        SELECT any_value(asked.{lookup.key}) AS {lookup.key}, any_value(t) AS t, {columns}
        FROM asked LEFT JOIN events ON asked.{lookup.key} = events.{lookup.key} AND "at" < t
            AND {within(max(each.days for each in lookup.windows))}
        GROUP BY place ORDER BY place"""


def main(folder: Path, model: str, rows: str, formulation: str, out: str) -> None:
    (lookup,) = lookups(folder, model)
    query = {"asof": as_of, "rolling": rolling_windows, "join": joined_windows}[formulation](lookup)
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute(
        f"""COPY (
            WITH events AS (FROM read_parquet($events)), asked AS (
                SELECT {lookup.key}, t, file_row_number AS place FROM read_parquet($asked)
            ) {query}
        ) TO $out (FORMAT parquet, COMPRESSION snappy)""",
        {"events": str(lookup.source), "asked": str(folder / rows), "out": out},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
