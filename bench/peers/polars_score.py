"""`score` for the flights, in Polars and lleaves. Usage: PROJECT MODEL ROWS OUT."""

import os
import sys
from pathlib import Path

import polars as pl

from peers.flights import EARTH_RADIUS_KM, SKY, WEATHER_DELAY, WEATHER_TTL, inputs
from peers.forests import compiled


def features(folder: Path, model: str, rows: pl.DataFrame) -> pl.DataFrame:
    vocabularies = inputs(folder, model)

    def table(name: str, alias: str, **types: pl.DataType) -> pl.LazyFrame:
        frame = pl.scan_csv(folder / "data" / f"{name}.csv", schema_overrides=types)
        return frame.select(pl.all().name.prefix(f"{alias}."))

    def encoded(name: str) -> pl.Expr:
        if vocabulary := vocabularies[name]:
            return pl.col(name).cast(pl.Enum(vocabulary), strict=False).to_physical()
        return pl.col(name)

    types: dict[str, pl.DataType] = dict.fromkeys(SKY, pl.Float64())
    weather = table("weather", "sky", time_hour=pl.Datetime("us", "UTC"), **types)
    weather = weather.with_columns(
        known=pl.col("sky.time_hour") + pl.duration(seconds=WEATHER_DELAY)
    )
    skies = (
        rows.lazy()
        .select("origin", "predicted_at")
        .with_row_index("row")
        .sort("predicted_at")
        .join_asof(
            weather.sort("known", maintain_order=True),
            left_on="predicted_at",
            right_on="known",
            by_left="origin",
            by_right="sky.origin",
            tolerance=f"{WEATHER_TTL - WEATHER_DELAY}s",
            check_sortedness=False,
        )
        .select("row", *(f"sky.{name}" for name in SKY))
        .sort("row")
    )
    joined = rows.lazy()
    for key, other, their_key in [
        ("tailnum", table("planes", "plane"), "plane.tailnum"),
        ("origin", table("airports", "from"), "from.faa"),
        ("dest", table("airports", "to"), "to.faa"),
    ]:
        joined = joined.join(
            other, left_on=key, right_on=their_key, how="left", maintain_order="left"
        )
    origins = pl.col("from.faa").is_in(rows["origin"].unique().to_list())
    zones = table("airports", "from").filter(origins).select("from.tzone").unique().collect()
    hour = pl.coalesce(
        pl.when(pl.col("from.tzone") == zone).then(
            pl.col("scheduled_at").dt.convert_time_zone(zone).dt.hour()
        )
        for zone in zones.to_series()
    )
    derived = joined.with_columns(distance=haversine_km(), hour=hour)
    together = pl.concat([derived, skies], how="horizontal")
    return together.select(encoded(name).cast(pl.Float64) for name in vocabularies).collect()


def haversine_km() -> pl.Expr:
    def haversine(column: str) -> pl.Expr:
        return ((pl.col(f"to.{column}") - pl.col(f"from.{column}")).radians() / 2).sin() ** 2

    parallels = pl.col("from.lat").radians().cos() * pl.col("to.lat").radians().cos()
    return 2 * EARTH_RADIUS_KM * (haversine("lat") + parallels * haversine("lon")).sqrt().arcsin()


def main(folder: Path, model: str, source: str, out: str) -> None:
    rows = pl.read_parquet(folder / source)
    matrix = features(folder, model, rows).to_numpy(order="c")
    predictions = compiled(folder, model).predict(matrix, n_jobs=len(os.sched_getaffinity(0)))
    rows.with_columns(prediction=predictions).write_parquet(out, compression="snappy")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
