"""Two toy languages in which the reply depends on two words of the post."""

import itertools
import random

import torch

from fairseq_memdial.stored_model import read_checkpoint
from tests.running import USER_DIR

WORDS = {
    "en": (
        ["red", "blue", "green", "grey"],
        ["cat", "dog", "owl"],
        ["so", "well", "now", "hey", "look", "oh"],
    ),
    "zh": (list("红蓝绿灰"), list("猫狗鸟"), list("啊呀哦嗯喂嘿")),
}
TINY = "--embed-dim 16 --hidden-dim 32 --memory-slots 16 --log-format json"


def pairs(lang):
    colours, animals, fillers = WORDS[lang]
    openings = [opening for length in (1, 2) for opening in itertools.product(fillers, repeat=length)]
    made = []
    for opening, colour, animal in itertools.product(openings, colours, animals):
        words = [*opening, colour, animal]
        ending = ["too"] * (animal == "owl") if lang == "en" else ["！"]
        space = " " if lang == "en" else ""
        made.append((space.join(words), space.join([animal, colour, *ending])))
    random.Random(0).shuffle(made)
    return {"valid": made[:24], "test": made[24:48], "train": made[48:] if lang == "en" else made[48:300]}


def write_tsv(path, rows):
    path.write_text("".join(f"{post}\t{response}\n" for post, response in rows), "utf-8")
    return path


def train_command(data, save_dir, flags, task="multilingual_dialog"):
    return f"fairseq-train {data} {USER_DIR} --task {task} --save-dir {save_dir} {TINY} {flags}"


def weights(checkpoint):
    stored = read_checkpoint(checkpoint)["model"]
    return {name.removeprefix("network.parts."): weight.clone() for name, weight in stored.items()}


def parts(checkpoint):
    return {name.partition(".")[0] for name in weights(checkpoint)}


def changed_parts(before, after):
    before, after = weights(before), weights(after)
    return {name.partition(".")[0] for name in after if name in before and not torch.equal(before[name], after[name])}
