"""Builds the travel project's training set on Spark, and scores its bookings there.

    skewless init travel
    skewless -C travel fit travel data/bookings.csv
    spark-submit examples/spark.py travel out

The project's data is synthetic.
"""

import sys
from pathlib import Path

import skewless
import skewless.spark
from pyspark.sql import SparkSession

project, out = skewless.Project(sys.argv[1]), Path(sys.argv[2])
spark = SparkSession.builder.appName("travel").getOrCreate()

# Every column is read as text, and Skewless converts it to the type that the project declares.
bookings = spark.read.csv(str(project.path / "data" / "bookings.csv"), header=True)

# Any DataFrame can stand in for a table's source. The other tables are read from their own.
tables = {"clicks": spark.read.csv(str(project.path / "data" / "clicks.csv"), header=True)}

train = skewless.spark.dataset(project, "travel", bookings, tables=tables)
train.write.parquet(str(out / "train"))

scored = skewless.spark.score(project.model("travel"), bookings)
scored.write.parquet(str(out / "scored"))
