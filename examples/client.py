"""An HTTP client, with the standard library alone: pushes a click, then ranks some destinations.

skewless -C travel serve
python examples/client.py http://127.0.0.1:8080
"""

import json
import sys
import urllib.error
import urllib.request
import uuid
from datetime import datetime, timezone
from typing import Any


def post(url: str, body: dict[str, Any]) -> Any:
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=30) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        sys.exit(f"{error.code}: {json.load(error)['message']}")


def main(server: str) -> None:
    now = datetime.now(timezone.utc).isoformat()
    click = {"user_id": 4, "at": now, "click_id": str(uuid.uuid4()), "destination_id": 16}
    post(f"{server}/tables/clicks/rows", {"dataframe_records": [click]})

    # One user and many candidates: what the rows share is sent once, as the context.
    candidates = [1, 5, 9, 16, 19]
    body = {
        "context": {"user_id": 4, "user_latitude": 40.71, "user_longitude": -74.01},
        "inputs": {"destination_id": candidates},
        "params": {"features": True},
    }
    reply = post(f"{server}/models/travel/invocations", body)
    print(f"clicks in the last hour: {reply['features'][0]['recent.count_1h']}")
    for chance, destination in sorted(zip(reply["predictions"], candidates, strict=True))[::-1]:
        print(f"destination {destination}: {chance:.3f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080")
