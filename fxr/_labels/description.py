"""The base of the small frozen objects that users pass as options."""

from dataclasses import MISSING, fields
from typing import Any

import numpy as np


class Description:
    """Prints as the call that makes it, with arrays and functions abridged."""

    def __repr__(self) -> str:
        shown = []
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if field.default is MISSING:
                shown.append(_abridged(value))
            elif _abridged(value) != _abridged(field.default):
                shown.append(f"{field.name}={_abridged(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"


def _abridged(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_abridged(item)}" for key, item in value.items()) + "}"
    if callable(value):
        return getattr(value, "__name__", "<function>")
    if isinstance(value, list | tuple) or np.ndim(value):
        return f"<{np.size(value)} values>"
    return repr(value.item() if isinstance(value, np.number) else value)
