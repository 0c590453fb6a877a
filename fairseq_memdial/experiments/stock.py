"""fairseq's own models in a study: the same pairs as ours get, and the same scores."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from fairseq.data.indexed_dataset import make_builder

from fairseq_memdial.commands import run_command
from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.vocabulary import Vocabulary
from fairseq_memdial.evaluation.prepared_text import TextPairs
from fairseq_memdial.evaluation.reply_files import generated_replies
from fairseq_memdial.evaluation.scoring import Scorer, Scores
from fairseq_memdial.experiments.sizes import Size
from fairseq_memdial.staging import staged_folder
from fairseq_memdial.tasks.data import Pairs
from fairseq_memdial.tasks.train_size import chosen_pairs

TASK = ("--task", "translation", "-s", "post", "-t", "response")


def write_subset(data: Path, lang: str, size: int, seed: int, dest: Path) -> None:
    """A language's folder with the training pairs that --train-size would choose."""
    if dest.exists():
        return
    source = layout.language_folder(data, lang)
    vocabulary, pairs = Vocabulary.read(source), Pairs.load(source, "train")
    with staged_folder(dest) as folder:
        vocabulary.write(folder)
        for file in (*source.glob("valid.*"), *source.glob("test.*")):
            shutil.copyfile(file, folder / file.name)
        for side, sentences in pairs.sentences.items():
            prefix = layout.binary_prefix(folder, "train", side)
            builder = make_builder(f"{prefix}.bin", "mmap", len(vocabulary.sides[side]))
            for index in chosen_pairs(lang, size, pairs.size, seed).tolist():
                builder.add_item(sentences[index])
            builder.finalize(f"{prefix}.idx")


def evaluate(
    folder: Path, model_flags: Sequence[object], lang: str, split: str, pairs: TextPairs, size: Size, log: Path
) -> Scores:
    """What `memdial evaluate` gives, as far as fairseq's commands can. The perplexity is of the whole split."""
    common = [folder, *model_flags, "--batch-size", 32, "--log-format", "simple"]
    search = ["--gen-subset", split, "--max-len-b", size.longest_reply, "--unkpen", 1e9]  # ours never say <unk>
    generated = generated_replies(run_command(["fairseq-generate", *common, *search], log, progress=False).split("\n"))
    tokenizer, everything = Vocabulary.read(folder).tokenizer, TextPairs.read(folder, lang, split)
    replies = [tokenizer.join_symbols(generated[index]) for index in range(len(everything.posts))]
    texts = TextPairs(everything.posts, replies).spread(size.test_pairs).responses
    (scores,) = Scorer(lang).score({"": texts}, pairs.responses)
    validated = run_command(["fairseq-validate", *common, "--valid-subset", split], log, progress=False)
    return scores | {"perplexity": float(re.findall(r"\| ppl (\S+)", validated)[-1]), "texts": texts}
