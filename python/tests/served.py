"""Projects and servers made with the `skewless` command on PATH. All their data is synthetic."""

import contextlib
import csv
import datetime
import json
import os
import shutil
import subprocess
import urllib.error
import urllib.request

from support import PATIENCE, free_port, listening

# `priced` passes and `cheap` fails, since most prices are over 100.
TRAVEL_CHECKS = """
checks.priced = { nulls = "price" }
checks.cheap = { range = "price", max = 100, warn = true }
"""
# A request to the travel model.
ROW = {
    "user_id": "4",
    "destination_id": "16",
    "user_latitude": "40.71277",
    "user_longitude": "-74.005974",
    "booking_date": "2022-12-23",
}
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
    with serve_at(free_port(), folder, *arguments, **environment) as (url, _):
        yield url


@contextlib.contextmanager
def serve_at(port, folder, *arguments, **environment):
    """Gives the server's URL and its process."""
    command = [program("skewless"), "-C", folder, "serve", f"--listen=127.0.0.1:{port}", *arguments]
    with listening(command, port, env=os.environ | environment) as process:
        yield f"http://127.0.0.1:{port}", process


def fetch(url, body=None, media="text/csv"):
    request = urllib.request.Request(url, body and body.encode(), {"Content-Type": media})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=PATIENCE) as response:
        return response.read().decode()


def refusal(url, body):
    """The status and the reply of a JSON request, which must fail."""
    try:
        reply = fetch(url, body, "application/json")
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)
    raise AssertionError(f"it was answered: {reply}")


def edit(folder, old, new):
    """Changes a project's definitions in one step, as an editor does."""
    path, draft = folder / "skewless.toml", folder / "draft"
    assert old in path.read_text()
    draft.write_text(path.read_text().replace(old, new))
    draft.replace(path)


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


ZOO = """
[files.meals]
source = "meals.csv"
time = "at"
columns = { pen = "int", kind = "string", kilos = "float" }

[tables.feeding]
description = "Kilos of food for each pen, as the keepers of the Zürich café weigh and note them"
owner = "José Núñez"
sql_file = "feeding.sql"
params = { least = 1.5, kinds = ["hay", "fish"] }
keys = { pen = "int" }
time = "at"
every = "1d"
delay = "90m"
ttl = "60h"
columns = { kilos_of_food_that_were_handed_out_to_the_animals_in_the_pen = "float" }
derive.grams = "coalesce(kilos_of_food_that_were_handed_out_to_the_animals_in_the_pen, 0.0) * 1000"
checks.no_keeper_forgets_to_weigh_the_food_before_it_is_handed_out = { min_rows = 9, warn = true }

[tables.visits]
source = "meals.csv"
keys = { pen = "int" }
time = "at"
known = "noted"
renamed_from = "calls"
columns.noted = "timestamp"
columns.kilos = { type = "float", renamed_from = "kg" }

[models.species]
label = "species"
features = ["weight", "is_wild", "born", "weighed", "tag_number_that_is_stamped_on_its_left_ear"]
lightgbm = { objective = "multiclass", num_iterations = 3 }
request.weight = "float"
request.is_wild = "bool?"
request.born = "timestamp?"
request.weighed = "timestamp?"
request.tag_number_that_is_stamped_on_its_left_ear = "int?"

[models.appetite]
request = { pen = "int", at = "timestamp" }
time = "at"
lookups.fed = { table = "feeding" }
features = ["fed.grams", "fed.kilos_of_food_that_were_handed_out_to_the_animals_in_the_pen"]
"""
KILOS = "kilos_of_food_that_were_handed_out_to_the_animals_in_the_pen"
FEEDING = f"""SELECT pen, at, kilos AS {KILOS}
FROM meals WHERE kilos >= $least AND kind IN ($kinds)"""


def animal(n):
    """One of 30 species, which its weight gives away."""
    start = datetime.datetime(2024, 3, 1)
    return {
        "species": f"species_{n % 30}",
        "weight": n % 30 + n % 7 / 10,
        "is_wild": n % 11 == 0,
        "born": str(start + datetime.timedelta(days=n % 299)),
        "weighed": str(start + datetime.timedelta(minutes=n % 601)),
        "tag_number_that_is_stamped_on_its_left_ear": 1_000_000 + n % 101,
    }


def make_zoo(folder):
    """A project with many classes, long names, accents, a query, and features of each type."""
    (folder / "skewless.toml").write_text(ZOO)
    (folder / "feeding.sql").write_text(FEEDING)
    times = {"at": "2024-03-01 10:00:00", "noted": "2024-03-01 11:00:00"}
    write_rows(folder / "meals.csv", [{"pen": 1, "kind": "hay", "kilos": 2.5} | times])
    write_rows(folder / "animals.csv", [animal(n) for n in range(3000)])
    skewless(folder, "fit", "species", "animals.csv")
    skewless(folder, "publish")
    return folder
