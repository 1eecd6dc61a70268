"""A fitted model."""

from __future__ import annotations

import warnings
from time import monotonic
from typing import TYPE_CHECKING, Any

from skewless import _display, _frames, _native
from skewless._errors import SkewlessWarning
from skewless._frames import PathLike, Rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from skewless._following import Seen
    from skewless._project import Project


class Model:
    """A bundle, with the project whose tables it reads. `Project.fit` and `load` make one.

    Predictions are an array with a number for each row, or with several classes, a row of numbers.
    """

    def __init__(self, native: _native.Model, project: Project) -> None:
        self._native = native
        self._project = project
        self._following = project._following
        # What `_native` was last bound to, for predictions.
        self._seen: Seen | None = None

    def _follow(self) -> None:
        """Binds it to the online store that the definitions now name."""
        following = self._following
        seen = following.look(waits=False) if monotonic() >= following.due else following.seen
        if seen is not self._seen:
            self._native, self._seen = seen.project.rebind(self._native), seen
            if seen.refusal is not None:
                warnings.warn(seen.refusal, SkewlessWarning, stacklevel=3)

    @property
    def project(self) -> Project:
        return self._project

    @property
    def name(self) -> str:
        return str(self.summary()["model"])

    @property
    def features(self) -> list[str]:
        return [feature["name"] for feature in self.summary()["features"]]

    @property
    def classes(self) -> list[Any]:
        """With several classes, that of each column of the predictions, in the label's type."""
        return self._native.classes()

    @property
    def metrics(self) -> dict[str, float | None]:
        """On the rows held out, or for an adopted booster, on labelled rows it may have seen."""
        return dict(self.summary()["metrics"])

    def summary(self) -> dict[str, Any]:
        """What the bundle holds, as `skewless inspect --json` gives it."""
        return self._native.summary()

    def predict(self, rows: Rows) -> NDArray[np.float64]:
        """Predicts from the online store, as the server does.

        A row without a time is as of now, if the model's `now` allows that.
        """
        following = self._following
        if following.seen is not self._seen or monotonic() >= following.due:
            self._follow()
        if type(rows) is dict or type(rows) is list:
            return self._native.predict_records(rows)
        return self._native.predict(_frames.to_native(rows, self._native.inputs()))

    def score(self, rows: Rows, *, raw: bool = False) -> NDArray[np.float64]:
        """Predicts from history, each row as of its own time. `raw` skips the objective's link."""
        native = self._project._current().rebind(self._native)
        return native.score(_frames.to_native(rows, native.inputs()), raw)

    def save(self, path: PathLike) -> None:
        """Writes the bundle, whole or not at all."""
        self._native.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._native.to_bytes(), self._project)

    def __repr__(self) -> str:
        return _display.as_text(self.summary())

    def _repr_html_(self) -> str:
        return _display.as_html(self.summary())


def _from_bytes(bundle: bytes, project: Project) -> Model:
    return Model(project._current().load_bytes(bundle), project)
