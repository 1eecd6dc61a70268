"""Fit a LightGBM model with WebAssembly transforms, and serve it with no skew."""

from skewless import functions
from skewless._errors import (
    BundleError,
    ComputeError,
    DefinitionError,
    FileError,
    InDoubtError,
    InputError,
    NotFoundError,
    NotYetOnlineError,
    SkewlessError,
    SkewlessWarning,
    StoreError,
)
from skewless._frames import CsvFile
from skewless._model import Model
from skewless._native import __version__
from skewless._project import Project, load
from skewless._transforms import transform

__all__ = [
    "BundleError",
    "ComputeError",
    "CsvFile",
    "DefinitionError",
    "FileError",
    "InDoubtError",
    "InputError",
    "Model",
    "NotFoundError",
    "NotYetOnlineError",
    "Project",
    "SkewlessError",
    "SkewlessWarning",
    "StoreError",
    "__version__",
    "functions",
    "load",
    "transform",
]
