"""Writing a file: whole or not at all, and with users' text kept as text."""

import json
import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file ``path`` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON atomically: NaN becomes null, times ISO 8601."""
    write_text(path, json.dumps(jsonable(content), indent=2, ensure_ascii=False) + "\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write ``as_csv`` atomically."""
    write_text(path, as_csv(frame))


def as_csv(frame: pd.DataFrame, figures: int | None = 6, has_header: bool = True) -> str:
    """The columns (not the index): ISO 8601 times, and no cell that is a formula. Without ``figures``, all are kept."""
    cells = frame.rename(columns=_inert)
    for position, dtype in enumerate(cells.dtypes):
        column = cells.iloc[:, position]
        if isinstance(dtype, pd.DatetimeTZDtype):
            cells.isetitem(position, column.map(pd.Timestamp.isoformat))
        elif not pd.api.types.is_numeric_dtype(dtype):
            cells.isetitem(position, column.map(_inert))
    return cells.to_csv(
        index=False, header=has_header, float_format=f"%.{figures}g" if figures else None, lineterminator="\n"
    )


def jsonable(content: Any) -> Any:
    """The same content in the types that JSON has."""
    if isinstance(content, dict):
        return {str(key): jsonable(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [jsonable(value) for value in content]
    if hasattr(content, "isoformat"):
        return content.isoformat()
    if hasattr(content, "tolist"):
        return jsonable(content.tolist())
    return None if isinstance(content, float) and not math.isfinite(content) else content


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
