"""Where things are, and how long to measure. compare.py lists the variables."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", BENCH.parent / "target")).resolve()
TOOLS = Path(os.environ.get("SKEWLESS_TOOLS", BENCH.parent / ".tools")).resolve()
BINARIES = Path(os.environ.get("BENCH_BINARIES", TARGET / "release")).resolve()
DATA = TARGET / "bench-data"
RESULTS = DATA / "results.json"

QUICK = os.environ.get("BENCH_QUICK") == "1"
ROUNDS = 1 if QUICK else 3

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
BOTH_CORES = f"{SERVER_CORE},{CLIENT_CORE}"
