"""FastAPI, dicts and a forest. Usage: PROJECT MODEL lightgbm|lleaves PORT."""

import gc
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response

from peers.flights import Tables, inputs


def predictor(folder: Path, model: str, engine: str) -> Any:
    # Only the engine in use is imported, since memory and the time to start are measured.
    if engine == "lleaves":
        from peers.forests import compiled

        return partial(compiled(folder, model).predict, n_jobs=1)
    import lightgbm

    return partial(lightgbm.Booster(model_file=folder / f"{model}.txt").predict, num_threads=1)


def application(folder: Path, model: str, engine: str) -> FastAPI:
    features, predict = Tables(folder, model).features, predictor(folder, model, engine)
    names = list(inputs(folder, model))

    async def invocations(request: Request) -> Response:
        body = orjson.loads(await request.body())
        matrix = np.array([features(row) for row in body["dataframe_records"]])
        if body.get("params", {}).get("explain"):
            shares = predict(matrix, pred_contrib=True)
            reply = {
                # The contributions add up to the raw score, which saves a second call.
                "predictions": 1 / (1 + np.exp(-shares.sum(axis=1))),
                "contributions": [
                    {"base": row[-1], "features": dict(zip(names, row, strict=False))}
                    for row in shares.tolist()
                ],
            }
        else:
            reply = {"predictions": predict(matrix)}
        content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(content, media_type="application/json")

    async def ping(_: Request) -> Response:
        return Response()

    # Plain routes skip FastAPI's dependency solving and validation.
    app = FastAPI(openapi_url=None)
    app.add_route("/invocations", invocations, methods=["POST"])
    app.add_route("/ping", ping)
    return app


if __name__ == "__main__":
    app = application(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
    gc.freeze()
    uvicorn.run(
        app,
        port=int(sys.argv[4]),
        loop="uvloop",
        http="httptools",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
    )
