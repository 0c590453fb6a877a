"""Shared-private memory and MEMD dialogue models for fairseq."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairseq_memdial.errors import MemdialError

if TYPE_CHECKING:
    from fairseq_memdial.decoding.model import Model

__all__ = ["MemdialError", "load"]
__version__ = "0.1.0"


def load(
    path: str | os.PathLike[str],
    *,
    langs: Sequence[str] | None = None,
    mmi_model: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    int8: bool = False,
) -> "Model":
    """Opens a checkpoint or an exported folder. No code from it runs.

    `langs` loads only those languages. `mmi_model` takes MMI's models from a second checkpoint or folder.
    `int8` multiplies by the decoder's weights in 8 bits, which is faster on a CPU and not exact.
    """
    from fairseq_memdial.decoding.loading import load_model

    return load_model(path, langs, mmi_model, device, int8)
