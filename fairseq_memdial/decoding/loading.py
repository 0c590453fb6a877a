"""Opening a stored model for use: to reply, to help with MMI, or to judge."""

import os
from collections.abc import Sequence

import torch

from fairseq_memdial.decoding.model import Model
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.model_info import ModelInfo
from fairseq_memdial.nn.network import DialogNetwork
from fairseq_memdial.routes import BACKWARD, MMI_PATHS, REPLY
from fairseq_memdial.stored_model import StoredModel


def load_model(
    path: str | os.PathLike[str],
    langs: Sequence[str] | None,
    mmi_model: str | os.PathLike[str] | None,
    device: str,
    int8: bool,
) -> Model:
    stored, place = StoredModel.read(path), _usable_device(device)
    if REPLY not in stored.info.paths:
        raise MemdialError(f"{stored.path} cannot reply: it was trained without the {REPLY} path")
    langs = [langs] if isinstance(langs, str) else langs or stored.info.langs
    network, info = stored.network(langs).to(place), stored.info.only(langs)
    mmi_network = load_mmi_network(mmi_model, info, stored.path, langs).to(place) if mmi_model else None
    for each in filter(None, (network, mmi_network)):
        each.pack_for_search(langs, int8)
    return Model(network, info, stored.path, mmi_network)


def load_mmi_network(
    path: str | os.PathLike[str], main: ModelInfo, main_path: object, langs: Sequence[str]
) -> DialogNetwork:
    """MMI's models for these languages, from a second model with the same vocabularies."""
    other = StoredModel.read(path)
    for lang in langs:
        main.check_vocabulary(lang, other.info.vocabularies[other.info.choose_lang(lang)], main_path, path)
    return other.network(langs, [each for each in MMI_PATHS if each in other.info.paths])


def load_judge(path: str | os.PathLike[str], device: str = "cpu") -> Model:
    """A backward model, for `score` alone. It reads text, so its vocabulary may be any."""
    stored = StoredModel.read(path)
    if BACKWARD not in stored.info.paths:
        raise MemdialError(f"{stored.path} cannot judge replies. Train a judge with --paths {BACKWARD}.")
    return Model(stored.network(stored.info.langs, [BACKWARD]).to(_usable_device(device)), stored.info, stored.path)


def _usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise MemdialError(f"the device '{name}' cannot be used: {str(error).splitlines()[0]}") from None
