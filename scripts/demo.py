"""The main job from end to end, in a scratch folder. Usage: demo.py SKEWLESS_BINARY"""

import csv
import json
import struct
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BINARY = str(Path(sys.argv[1]).resolve())
# The server is on this machine, whatever proxy is set.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def skewless(folder: Path, command: str) -> None:
    print(f"\n$ skewless {command}", flush=True)
    subprocess.run([BINARY, *command.split()], cwd=folder, check=True)


@contextmanager
def serve(folder: Path) -> Iterator[str]:
    print("\n$ skewless serve")
    command = [BINARY, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                print(line, end="")
                if line.startswith("listening on "):
                    yield line.split()[-1]
                    return
            sys.exit("the server didn't start")
        finally:
            server.terminate()


def predict(url: str, body: str, content_type: str = "application/json") -> list[float]:
    request = urllib.request.Request(
        f"{url}/invocations", body.encode(), {"Content-Type": content_type}
    )
    with HTTP.open(request) as reply:
        return list(json.load(reply)["predictions"])


def score(folder: Path, rows: str) -> list[float]:
    skewless(folder, f"score travel {rows} -o scored.csv")
    with (folder / "scored.csv").open(newline="") as file:
        return [float(row["prediction"]) for row in csv.DictReader(file)]


def bits(number: float) -> str:
    return struct.pack(">d", number).hex()


def main(folder: Path) -> None:
    subprocess.run([BINARY, "init", folder], check=True, stdout=subprocess.DEVNULL)
    skewless(folder, "fit travel data/bookings.csv")
    skewless(folder, "publish")
    body = (folder / "request.json").read_text()
    with serve(folder) as url:
        served = predict(url, body)
        print(f"\nPOST /invocations {body}{json.dumps({'predictions': served})}")
        seattle = body.replace("40.71277", "47.6062").replace("-74.005974", "-122.3321")
        print(f"\nUser 4 likes short trips. Florida scores {served[0]:.3f} from New York,", end=" ")
        print(f"and {predict(url, seattle)[0]:.3f} from Seattle.")
        all_served = predict(url, (folder / "data/bookings.csv").read_text(), "text/csv")

    records = json.loads(body)["dataframe_records"]
    with (folder / "request.csv").open("w", newline="") as file:
        csv.writer(file).writerows([records[0].keys(), *(row.values() for row in records)])
    scored, all_scored = score(folder, "request.csv"), score(folder, "data/bookings.csv")

    print(f"\n{'':8}{'server':20}batch scoring")
    for record, online, offline in zip(records, served, scored, strict=True):
        print(f"user {record['user_id']:<3}{bits(online):20}{bits(offline)}")
    if list(map(bits, served + all_served)) != list(map(bits, scored + all_scored)):
        sys.exit("The server and batch scoring differ.")
    print(f"\nThese, and all {len(all_scored):,} training rows, are equal bit for bit.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
