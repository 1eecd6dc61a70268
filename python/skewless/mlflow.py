"""Skewless models in MLflow, as a flavour that is also a pyfunc.

A logged model holds the bundle and the path of its project, whose online store it predicts from.
Tables are never copied in, since a copy would go stale. `SKEWLESS_PROJECT` names another path.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
import numpy as np
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.models.model import ModelInfo
from mlflow.protos.databricks_pb2 import BAD_REQUEST, TEMPORARILY_UNAVAILABLE
from mlflow.types import ColSpec, DataType, Schema, TensorSpec
from mlflow.types.schema import AnyType, Array

import skewless
from skewless._frames import PathLike

if TYPE_CHECKING:
    from numpy.typing import NDArray

FLAVOR_NAME = "skewless"

_BUNDLE = "model.skw"
_SERVER = "mlflow.pyfunc.scoring_server"
_FORMS = {"dataframe_records", "dataframe_split", "instances", "inputs"}
_ANY: Any = AnyType()  # type: ignore[no-untyped-call]
_TYPES: dict[str, Any] = {
    # MLflow's `boolean` takes the text "false" for true, so bools pass through to be read here.
    "bool": _ANY,
    "int": DataType.long,
    "float": DataType.double,
    "string": DataType.string,
    # So do times, since its `datetime` refuses a zone.
    "timestamp": _ANY,
}


def signature(model: skewless.Model) -> ModelSignature:
    """The model's request fields, and the shape of its predictions."""

    request = model.summary()["request"]
    inputs = [_column(name, spelling) for name, spelling in request.items()]
    # MLflow drops the columns that it doesn't know, and a nested field may come inside one.
    parents = {name[:dot] for name in request for dot, char in enumerate(name) if char == "."}
    inputs += [ColSpec(_ANY, name, False) for name in sorted(parents - request.keys())]
    shape = (-1, len(model.classes)) if model.classes else (-1,)
    return ModelSignature(Schema([*inputs]), Schema([TensorSpec(np.dtype("float64"), shape)]))


def _column(name: str, spelling: str) -> ColSpec:
    declared = spelling.removesuffix("?")
    item = declared.removesuffix("[]")
    # MLflow takes a null int or list only in an optional column. Its absence is still refused here.
    is_required = spelling == item and item != "int" and "." not in name
    return ColSpec(_TYPES[item] if item == declared else Array(_TYPES[item]), name, is_required)


def save_model(
    model: skewless.Model,
    path: PathLike,
    *,
    pip_requirements: Sequence[str] | None = None,
    mlflow_model: mlflow.models.Model | None = None,
    **options: Any,
) -> None:
    """Writes an MLflow model to a new folder. `options` go to `mlflow.pyfunc.save_model`."""
    mlflow_model = mlflow_model or mlflow.models.Model()
    mlflow_model.add_flavor(
        FLAVOR_NAME,
        skewless_version=skewless.__version__,
        bundle=f"data/{_BUNDLE}",
        project=str(model.project.path),
    )
    options.setdefault("signature", signature(model))
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, _BUNDLE))
        mlflow.pyfunc.save_model(
            path,
            loader_module=__name__,
            data_path=str(Path(folder, _BUNDLE)),
            mlflow_model=mlflow_model,
            pip_requirements=list(pip_requirements or [f"skewless=={skewless.__version__}"]),
            **options,
        )


def log_model(model: skewless.Model, name: str | None = None, **options: Any) -> ModelInfo:
    """Logs a model, by default under its own name.

    `options` are those of `save_model` and of MLflow's own `log_model` functions, such as
    `registered_model_name`.
    """
    flavor, name = sys.modules[__name__], name or model.name
    info: ModelInfo = mlflow.models.Model.log(None, flavor, name=name, model=model, **options)
    return info


def load_model(
    model_uri: str, project: skewless.Project | PathLike | None = None
) -> skewless.Model:
    """Loads a logged model, which reads its tables from `project` if one is given."""
    folder = mlflow.artifacts.download_artifacts(artifact_uri=str(model_uri))
    return _load(Path(folder), project)


def _load(folder: Path, project: skewless.Project | PathLike | None) -> skewless.Model:
    flavor = mlflow.models.Model.load(folder).flavors.get(FLAVOR_NAME)
    if flavor is None:
        raise skewless.BundleError(f"the MLflow model in {folder} has no `{FLAVOR_NAME}` flavour")
    project = project or os.environ.get("SKEWLESS_PROJECT")
    if not project and not Path(flavor["project"]).is_dir():
        raise skewless.FileError(
            f"the model's tables are in the project {flavor['project']}, which isn't here\n"
            "hint: set SKEWLESS_PROJECT to the project's folder"
        )
    return skewless.load(folder / flavor["bundle"], project or flavor["project"])


class _Pyfunc:
    def __init__(self, model: skewless.Model) -> None:
        self._model = model

    def get_raw_model(self) -> skewless.Model:
        return self._model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> NDArray[np.float64]:
        return _answer(self._model.predict, data)


def _answer(predict: Callable[[Any], NDArray[np.float64]], rows: Any) -> NDArray[np.float64]:
    try:
        return predict(rows)
    except skewless.SkewlessError as error:
        # MLflow's server shows a client the message of no other exception.
        is_input = isinstance(error, skewless.InputError | skewless.ComputeError)
        code = BAD_REQUEST if is_input else TEMPORARILY_UNAVAILABLE
        raise MlflowException(str(error), code) from error


class _Invocations:
    """Stands in for the handler of MLflow's server, so that our models read their own bodies.

    That handler reads a body with pandas and casts it to the signature before a model sees it. By
    then the text `NA` is null, 3.9 is 3, and a field in another letter case is gone.
    """

    def __init__(self, server: Any) -> None:
        self._server, self._theirs = server, server.invocations

    def __call__(self, data: Any, content_type: str, model: Any, *others: Any, **named: Any) -> Any:
        media, *settings = (part.strip().lower() for part in content_type.split(";"))
        predict = None
        if model.metadata.flavors.get(FLAVOR_NAME) and set(settings) <= {"charset=utf-8"}:
            predict = _body_reader(model.get_raw_model(), media)
        if predict is None:
            return self._theirs(data, content_type, model, *others, **named)
        body = data.encode() if isinstance(data, str) else data
        predictions = _answer(predict, body).tolist()
        # As MLflow does, it answers a bare row with a bare list.
        is_bare = media == "application/json" and len(predictions) == 1 and _is_bare_row(body)
        reply = json.dumps(predictions if is_bare else {"predictions": predictions})
        return self._server.InvocationsResponse(reply, 200, "application/json")


def _is_bare_row(body: bytes) -> bool:
    parsed = json.loads(body)
    return isinstance(parsed, dict) and not _FORMS & parsed.keys()


def _body_reader(
    model: skewless.Model, media: str
) -> Callable[[bytes], NDArray[np.float64]] | None:
    return {
        "application/json": model._native.predict_json,
        "text/csv": model._native.predict_csv,
        "application/vnd.apache.parquet": model._native.predict_parquet,
    }.get(media)


def _replace_handler() -> None:
    """MLflow has no public hook for this, so its server must not start if the private one moves."""
    server: Any = sys.modules.get(_SERVER)
    if hasattr(server, "invocations") and hasattr(server, "InvocationsResponse"):
        if not isinstance(server.invocations, _Invocations):
            server.invocations = _Invocations(server)
    elif f"{_SERVER}.app" in sys.modules:
        raise skewless.BundleError(
            f"the server of MLflow {mlflow.__version__} would change a request's values\n"
            "hint: use `skewless serve`, which takes the same requests"
        )


def _load_pyfunc(bundle: str) -> _Pyfunc:
    """MLflow calls this by name."""
    _replace_handler()
    return _Pyfunc(_load(Path(bundle).parents[1], None))
