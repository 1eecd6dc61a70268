"""Runs Skewless beside its peers. Usage: compare.py PART..., in the peers' environment.

CARGO_TARGET_DIR   holds release/, and bench-data/, which is prepared once and then reused
SKEWLESS_TOOLS     holds bench-feast/, the environment of Feast and MLflow
BENCH_BINARIES     the folder of `skewless` and `skewless-bench`, in place of release/
BENCH_QUICK=1      one short round of everything, to show that it works
"""

import importlib
import sys
import time

from harness.results import Report

PARTS = ["serving", "feast", "forests", "datasets", "wide", "monitoring", "kafka"]


def main(parts: list[str]) -> None:
    if not parts or not set(parts) <= set(PARTS):
        sys.exit(f"name some of: {', '.join(PARTS)}")
    for part in parts:
        started, report = time.perf_counter(), Report(part)
        importlib.import_module(f"parts.{part}").run(report)
        report.save()
        print(f"  ({time.perf_counter() - started:.0f} s)")


if __name__ == "__main__":
    main(sys.argv[1:])
