"""Projects and servers made with the `skewless` command on PATH. All their data is synthetic."""

import contextlib
import csv
import json
import os
import shutil
import subprocess
import urllib.request

from support import PATIENCE, free_port, listening

# `priced` passes and `cheap` fails, since most prices are over 100.
TRAVEL_CHECKS = """
checks.priced = { nulls = "price" }
checks.cheap = { range = "price", max = 100, warn = true }
"""
CLICK = "user_id,at,click_id,destination_id\n4,2022-12-22T23:30:00Z,pushed,7\n"
MARKUP = "<img src=x onerror=alert(1)>"
# No float holds it: it would round to the key before it.
BIG_KEY = 2**53 + 1


def program(name):
    path = shutil.which(name)
    assert path, f"`{name}` is not on PATH; `make setup-all` installs what the tests need"
    return path


def run(name, *arguments, **options):
    """Runs a program, which must succeed, and gives what it printed."""
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def skewless(folder, *arguments):
    return run("skewless", "-C", folder, *arguments)


@contextlib.contextmanager
def serve(folder, *arguments, **environment):
    """Gives the server's URL."""
    port = free_port()
    command = [program("skewless"), "-C", folder, "serve", f"--listen=127.0.0.1:{port}", *arguments]
    with listening(command, port, env=os.environ | environment):
        yield f"http://127.0.0.1:{port}"


def fetch(url, body=None, media="text/csv"):
    request = urllib.request.Request(url, body and body.encode(), {"Content-Type": media})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=PATIENCE) as response:
        return response.read().decode()


def predict(url, rows):
    body = json.dumps({"dataframe_records": rows})
    return json.loads(fetch(f"{url}/invocations", body, "application/json"))["predictions"]


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)


def make_travel(parent):
    """The travel project with two checks, published, and with `travel` but not `ranking` fitted."""
    folder = parent / "travel"
    run("skewless", "init", folder)
    definitions = folder / "skewless.toml"
    table = "[tables.availability]"
    definitions.write_text(definitions.read_text().replace(table, table + TRAVEL_CHECKS))
    skewless(folder, "fit", "travel", "data/bookings.csv")
    skewless(folder, "publish")
    return folder


def make_shop(folder, settings=""):
    """A small project with markup wherever it can stand. It is neither fitted nor published."""
    items = [(BIG_KEY - 1, "plain", 1.5), (BIG_KEY, MARKUP, 0.1)]
    write_rows(
        folder / "<b>items.csv", [{"id": id, "kind": kind, MARKUP: x} for id, kind, x in items]
    )
    sales = [{"id": BIG_KEY - n % 2, "sizes": "[1]", "sold": n % 2} for n in range(200)]
    write_rows(folder / "sales.csv", sales)
    about = f'description = "{MARKUP}"\nowner = "{MARKUP}"\ntags = ["{MARKUP}"]'
    (folder / "skewless.toml").write_text(f"""
        {settings}
        [tables.items]
        {about}
        source = "<b>items.csv"
        keys = {{ id = "int" }}
        columns.kind = {{ type = "string", deprecated = "{MARKUP}" }}
        columns."{MARKUP}" = {{ type = "float", description = "{MARKUP}" }}

        [models.shop]
        {about}
        request = {{ id = "int", sizes = "int[]" }}
        label = "sold"
        lookups.item = {{ table = "items" }}
        derive.more = 'item."{MARKUP}" + 0.2'
        features = ["item.kind", "more"]
        lightgbm = {{ objective = "binary", num_iterations = 3 }}
    """)
    return folder


def make_wide(folder):
    """A model of 200 features, ten from each of 20 tables."""
    columns, tables = [f"column_{n}" for n in range(10)], [f"table_{n}" for n in range(20)]
    write_rows(folder / "wide.csv", [{"id": 1} | dict.fromkeys(columns, 0.5)])
    declared = ", ".join(f'{column} = "float"' for column in columns)
    lines = [
        f'[tables.{table}]\nsource = "wide.csv"\nkeys.id = "int"\ncolumns = {{ {declared} }}'
        for table in tables
    ]
    features = [f"{table}.{column}" for table in tables for column in columns]
    lines += ["[models.wide]", 'request.id = "int"', f"features = {json.dumps(features)}"]
    lines += [f'lookups.{table}.table = "{table}"' for table in tables]
    (folder / "skewless.toml").write_text("\n".join(lines))
    return folder
