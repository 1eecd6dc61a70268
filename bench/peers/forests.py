"""lleaves, compiled ahead of time."""

from pathlib import Path
from typing import Any

import lleaves

# With inlining, a forest with more trees than this takes too long to compile.
MOST_TREES_INLINED = 100


def compiled(folder: Path, model: str) -> Any:
    forest = lleaves.Model(str(folder / f"{model}.txt"))
    inline = forest.num_trees() <= MOST_TREES_INLINED
    forest.compile(cache=str(folder / f"{model}.o"), finline=inline, fcodemodel="small")
    return forest
