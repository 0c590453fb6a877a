"""Word vectors from the input embeddings of a pretrained Hugging Face model."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairseq_memdial.corpus.tokenizers import WORD_START
from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.errors import MemdialError, missing_extra
from fairseq_memdial.pca import principal_axes

# Twice the spread of a random start. Adam's steps do not shrink with the vectors, and would soon erase small ones.
VECTOR_STD = 0.6


class PretrainedEmbeddings:
    def __init__(self, name: str, widths: Sequence[int]) -> None:
        """`name` is a folder or a model on the hub. Only safetensors and data files are read, so no code runs."""
        try:
            import transformers
        except ModuleNotFoundError as error:
            raise missing_extra(error, "transformers>=5") from None

        transformers.logging.set_verbosity_error()  # it would list the layers that are not loaded
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
            self._table = model.get_input_embeddings().weight.detach().float().numpy()  # [pieces, D]
        except Exception as error:  # each of the libraries below has its own kinds
            cause = str(error).strip().partition("\n")[0]
            raise MemdialError(
                f"--embeddings-from {name}: cannot load a text model with safetensors from a folder of this name, "
                f"or from the hub. ({cause})"
            ) from None
        if max(widths) > self._table.shape[1]:
            raise MemdialError(f"--embeddings-width can be at most {self._table.shape[1]}, the width of {name}")
        self.name, self.widths = name, widths

    def vectors(self, vocabulary: Vocabulary) -> Iterator[list[tuple[str, np.ndarray]]]:
        """For each width, the tokens that the model knows: their pieces' mean, along its principal axes."""
        pieces = self._pieces(vocabulary)
        if len(pieces) < 2:
            raise MemdialError(f"{self.name} knows too few of the vocabulary's words. Choose a model of this language.")
        means = np.stack([self._table[ids].mean(0) for ids in pieces.values()])  # [V, D]
        axes = principal_axes(means)[1]
        for width in self.widths:
            projected = (means - means.mean(0)) @ axes[:, :width]
            yield list(zip(pieces, projected * (VECTOR_STD / projected.std()), strict=True))

    def _pieces(self, vocabulary: Vocabulary) -> dict[str, list[int]]:
        tokens, known = list(vocabulary.sides["response"].ids), self._tokenizer.get_vocab()
        texts = [token.replace(WORD_START, " ").strip() for token in tokens]
        spelled = self._tokenizer(texts, add_special_tokens=False).input_ids
        if vocabulary.tokenizer.name not in ("word", "space"):  # as a text, a word's ending would become a word
            spelled = [[known[token]] if token in known else ids for token, ids in zip(tokens, spelled, strict=True)]
        empty = {*self._tokenizer.all_special_ids, known.get(WORD_START)}
        pieces = {
            token: [each for each in ids if each not in empty] for token, ids in zip(tokens, spelled, strict=True)
        }
        return {token: ids for token, ids in pieces.items() if ids}
