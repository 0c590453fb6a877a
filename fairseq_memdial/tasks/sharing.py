"""Which weights a run trains as one, and which a language takes over from another's checkpoint."""

from collections.abc import Collection, Mapping
from typing import Any

from fairseq_memdial.errors import MemdialError
from fairseq_memdial.model_info import ModelInfo
from fairseq_memdial.nn.decoder import Decoder
from fairseq_memdial.nn.encoder import Encoder
from fairseq_memdial.nn.network import DialogNetwork
from fairseq_memdial.routes import BACKWARD, PATHS, REPLY, split_list

_EMBEDDINGS = "embeddings"
KINDS = ("encoder", "decoder", _EMBEDDINGS)
_FEEDS = {"encoder": "decoder", "aux_encoder": "decoder", "backward_encoder": "backward_decoder"}
_MIRRORS = {PATHS[BACKWARD].encoder: PATHS[REPLY].encoder, PATHS[BACKWARD].decoder: PATHS[REPLY].decoder}
_WORD_WEIGHTS = ("embedding.weight", "output.weight")


class Sharing:
    """A stored model lists a shared weight under each of its names, so loading one needs none of this."""

    def __init__(self, flag: str | None, model_flags: Any, run: ModelInfo, earlier: ModelInfo | None) -> None:
        """`earlier` is the model that the run starts from."""
        asked = split_list((flag or "").lower())
        if not set(asked) <= set(KINDS):
            raise MemdialError(f"--share {flag}: choose one or more of {', '.join(KINDS)}")
        self.kinds = [kind for kind in KINDS if kind in asked]
        self._tie_encoders, self._run = model_flags.tie_encoder_embeddings, run
        self._tie_directions = model_flags.tie_directions and {REPLY, BACKWARD} <= set(run.trained_paths)
        vocabularies = (earlier.vocabularies if earlier else {}) | run.vocabularies
        self._langs = [*run.langs, *(lang for lang in vocabularies if lang not in run.langs)]
        self._with_same_words = {
            lang: [other for other in self._langs if not vocabularies[lang].difference(vocabularies[other])]
            for lang in run.langs
        }

    @property
    def flags(self) -> str:
        share = [f"--share {','.join(self.kinds)}"] if self.kinds else []
        ties = ["--tie-encoder-embeddings"] * self._tie_encoders + ["--tie-directions"] * self._tie_directions
        return " ".join([*share, *ties])

    def check_partners(self) -> None:
        if self.kinds and len(self._langs) < 2:
            raise MemdialError(
                f"--share needs a second language, and there is only {self._langs[0]}. Name more with --langs, "
                "or start from another language's model with --finetune-from-model."
            )
        if _EMBEDDINGS in self.kinds and max(map(len, self._with_same_words.values())) < 2:
            raise MemdialError(
                f"--share {_EMBEDDINGS} needs languages with one vocabulary, and those of {', '.join(self._langs)} "
                "differ. Make one with `memdial join-vocab`."
            )

    def tie(self, network: DialogNetwork) -> None:
        for name, to in self._ties_within_languages(network).items():
            _tie(network, name, to)
        for name, names in self._names_in(self._run.langs, network).items():
            _tie(network, name, names[0])

    def inherited(self, network: DialogNetwork, stored: Collection[str]) -> dict[str, str]:
        """The stored weight that each shared one starts from. The run's first language that has it wins."""
        found = {
            name: [other for other in others if other in stored]
            for name, others in self._names_in(self._langs, network).items()
        }
        sources = {name: others[0] for name, others in found.items() if others}
        tied = {name: sources.get(to, to) for name, to in self._ties_within_languages(network).items()}
        return sources | {name: source for name, source in tied.items() if source in stored}

    def _ties_within_languages(self, network: DialogNetwork) -> dict[str, str]:
        """Each tied weight's name, with that of the untied weight which it becomes."""
        ties = self._direction_ties(network) | self._encoder_ties(network)
        return {name: ties.get(to, to) for name, to in ties.items()}

    def _direction_ties(self, network: DialogNetwork) -> dict[str, str]:
        """Biases stay apart: they tell the shared weights which side they are writing."""
        return {
            f"{lang}/{backward}.{name}": f"{lang}/{forward}.{name}"
            for lang in (self._run.langs if self._tie_directions else ())
            for backward, forward in _MIRRORS.items()
            for name in network.parts[f"{lang}/{forward}"].state_dict()
            if "bias" not in name and (name not in _WORD_WEIGHTS or self._has_one_dictionary(lang))
        }

    def _has_one_dictionary(self, lang: str) -> bool:
        sides = self._run.vocabularies[lang].sides
        return sides["post"].symbols == sides["response"].symbols

    def _encoder_ties(self, network: DialogNetwork) -> dict[str, str]:
        return {
            f"{lang}/{encoder}.embedding.weight": f"{lang}/{decoder}.embedding.weight"
            for lang in self._run.langs
            if self._tie_encoders and self._has_one_dictionary(lang)
            for encoder, decoder in _FEEDS.items()
            if f"{lang}/{encoder}" in network.parts and f"{lang}/{decoder}" in network.parts
        }

    def _names_in(self, langs: Collection[str], network: DialogNetwork) -> Mapping[str, list[str]]:
        """Each shared weight's name, with the names that it has in those of `langs` that share it."""
        names = {}
        for part_name, part in network.parts.items():
            if not isinstance(part, Encoder | Decoder):
                continue
            lang, _, role = part_name.partition("/")
            for name in part.state_dict():
                of_words = name in _WORD_WEIGHTS
                kind = _EMBEDDINGS if of_words else "encoder" if isinstance(part, Encoder) else "decoder"
                if kind in self.kinds and name != "output.bias":  # each language keeps its word frequencies
                    partners = self._with_same_words[lang] if of_words else self._langs
                    names[f"{part_name}.{name}"] = [f"{other}/{role}.{name}" for other in partners if other in langs]
        return names


def _tie(network: DialogNetwork, name: str, to: str) -> None:
    module, _, attribute = name.rpartition(".")
    setattr(network.parts.get_submodule(module), attribute, network.parts.get_parameter(to))
