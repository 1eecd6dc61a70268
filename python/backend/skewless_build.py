"""maturin's build backend, with bindgen pointed at the libclang of the build requirements."""

import os
import shlex
import subprocess
from pathlib import Path

import clang
from maturin import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def _compiler_headers() -> str:
    """That libclang comes without `stddef.h` and its like, so it borrows the C compiler's."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    try:
        return subprocess.check_output([*compiler, "-print-file-name=include"], text=True).strip()
    except OSError as error:
        raise SystemExit(f"building skewless needs a C and C++ compiler: {error}") from None


os.environ.setdefault("LIBCLANG_PATH", str(Path(clang.__file__).parent / "native"))
os.environ.setdefault("BINDGEN_EXTRA_CLANG_ARGS", shlex.quote(f"-I{_compiler_headers()}"))
# maturin takes any backend but its own for a mistake.
os.environ.setdefault("MATURIN_NO_MISSING_BUILD_BACKEND_WARNING", "1")
