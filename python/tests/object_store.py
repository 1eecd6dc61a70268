"""SeaweedFS, as an S3 server with one bucket."""

import contextlib
import json
import subprocess
import time

from served import program
from support import PATIENCE, free_port, listening

BUCKET = "s3://tests"
KEY_ID, SECRET = "skewless-key-id", "skewless-secret-key"
OPTIONS = """
    -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
    -master.peers=none -master.volumeSizeLimitMB=128 -volume.max=64 -volume.minFreeSpace=0
    -filer -filer.localSocket=filer.sock -s3 -s3.localSocket=s3.sock -s3.config=s3.json
    -s3.port.iceberg=0
"""


@contextlib.contextmanager
def running(folder):
    """Gives its process, and the environment variables that lead to it."""
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "tests", "actions": ["Admin", "Read", "Write", "List"]}
    identities = {"identities": [identity | {"credentials": credentials}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    names = ["master", "volume", "filer", "s3"]
    ports = {f"{name}.port{kind}": free_port() for name in names for kind in ["", ".grpc"]}
    command = [program("weed"), *OPTIONS.split(), *(f"-{name}={x}" for name, x in ports.items())]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        open(folder / "log", "w") as log,
        listening(command, ports["s3.port"], cwd=folder, stdout=log, stderr=log) as process,
    ):
        deadline = time.monotonic() + PATIENCE
        while not _put(f"{endpoint}/tests/ready", "yes"):
            _put(f"{endpoint}/tests", "")
            assert time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.1)
        keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        yield process, keys | {"AWS_ENDPOINT_URL": endpoint, "NO_PROXY": "127.0.0.1"}


def _put(url, body):
    command = [program("curl"), "--silent", "--fail", "--noproxy", "*", "--max-time", "20"]
    command += ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}"]
    command += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    command += ["--header", "Content-Type: application/octet-stream"]
    command += ["--request", "PUT", "--data-binary", body, url]
    return subprocess.run(command, capture_output=True).returncode == 0
