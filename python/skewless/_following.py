"""Keeps a project's definitions up to date with its files."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

from skewless import _native
from skewless._transforms import Given

# In seconds. Predictions look this often, since a look costs more than a prediction does.
_LOOK_EVERY = 0.25
# A process that hasn't looked for this long is not a busy server, and can wait for an edit.
_IDLE = 1.0
# Files that never stop changing hold up no call for longer.
_LONGEST_WAIT = 5.0


class Seen(NamedTuple):
    project: _native.Project
    reloads: int
    refusal: str | None


class Following:
    def __init__(self, path: Path, transforms: Given, files: list[tuple[str, str]]) -> None:
        self.files = files
        self._watch = _native.Watch(path, files, transforms.difference)
        project, reloads, refusal, _ = self._watch.look()
        self.seen = Seen(project, reloads, refusal)
        self.due = time.monotonic() + _LOOK_EVERY

    def look(self, *, waits: bool = True) -> Seen:
        """What is in force. `seen` is the same object for as long as that stays the same."""
        started = time.monotonic()
        waits = waits or started > self.due + _IDLE
        while True:
            project, reloads, refusal, is_settling = self._watch.look()
            if not (waits and is_settling and time.monotonic() < started + _LONGEST_WAIT):
                break
            time.sleep(0.05)
        if reloads >= self.seen.reloads and (reloads, refusal) != self.seen[1:]:
            self.seen = Seen(project, reloads, refusal)
        self.due = time.monotonic() + _LOOK_EVERY
        return self.seen
