"""The hooks of a dialogue task that set a training run up: its checks, its starting weights and its batches."""

import zlib
from collections.abc import Sequence
from typing import Any

import torch

from fairseq_memdial.corpus import layout
from fairseq_memdial.corpus.word_vectors import load_vectors
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.host import ranks, stopping
from fairseq_memdial.host.checkpoints import starting_point
from fairseq_memdial.models.config import ARCHITECTURES
from fairseq_memdial.models.dialog import DialogModel, architecture_of
from fairseq_memdial.nn import start
from fairseq_memdial.nn.network import DialogNetwork
from fairseq_memdial.routes import PATHS, REPLY
from fairseq_memdial.tasks import defaults
from fairseq_memdial.tasks.data import DialogDataset, RouteBatch
from fairseq_memdial.tasks.history import History
from fairseq_memdial.tasks.schedule import BatchLimits, TrainingSchedule
from fairseq_memdial.tasks.sharing import Sharing
from fairseq_memdial.tasks.train_size import chosen_pairs, parse_train_sizes
from fairseq_memdial.tasks.validation import ValidationHooks
from fairseq_memdial.tasks.warm_start import WarmStart

_FASTEST_DECAY = 200  # cycles; a tiny corpus would otherwise lose its weights faster than it learns


class SetUpHooks(ValidationHooks):
    """Needs the whole run's config, as fairseq's commands pass it."""

    _warm_start: WarmStart | None = None

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> DialogModel:
        if cfg._name not in ARCHITECTURES:
            raise MemdialError(
                f"this task trains --arch {', '.join(ARCHITECTURES)}. For {cfg._name}, give one language's "
                "folder to --task translation -s post -t response."
            )
        if self.checkpoint is None:
            self._set_up_run(cfg)
        model = super().build_model(cfg, from_checkpoint)
        if self._warm_start is not None:
            self._warm_start.adopt(model, self._sharing)
        return model

    def _set_up_run(self, cfg: Any) -> None:
        run = self.run
        if run is None:
            raise MemdialError("train with fairseq-train, or pass `cfg.task` of a whole fairseq config to setup_task")
        if point := starting_point(run.checkpoint):
            self._warm_start = WarmStart.read(point)
            self.info = self._warm_start.continued_by(self.info, self.data)
        starts_from = self._warm_start.info if self._warm_start else None
        self._sharing = Sharing(self.cfg.share, cfg, self.info, starts_from)
        self._check_flags(cfg)
        self.set_up_validation()
        earlier = self._warm_start.run_state if self._warm_start else {}
        self._earlier_average = earlier.get("average")
        self._history = History(earlier.get("history", ()))
        stopping.begin_run(earlier.get("patience", {}))

        for split in (run.dataset.train_subset, *run.dataset.valid_subset.split(",")):
            self.load_dataset(split)
        corpora = self._training_data.pairs
        for lang, size in parse_train_sizes(self.cfg.train_size, self.langs).items():
            corpora[lang] = corpora[lang].subset(chosen_pairs(lang, size, corpora[lang].size, run.common.seed))
        limits = BatchLimits(run.dataset.batch_size, run.dataset.max_tokens)
        group = run.distributed_training.distributed_world_size * run.optimization.update_freq[0]
        cycles = self._schedule(limits, seed=0).cycles_of_a_pass(group)
        defaults.adjust_training_run(run, max(cycles.values()), len(self.routes))
        self._weight_decay = {
            lang: 1 / (run.optimization.lr[0] * max(self.cfg.decay_epochs * count, _FASTEST_DECAY))
            for lang, count in cycles.items()
            if self.cfg.decay_epochs
        }
        self._check_ranks_agree(cfg, limits)

    def _check_ranks_agree(self, cfg: Any, limits: BatchLimits) -> None:
        if not ranks.several():
            return
        start, run = self._warm_start, self.run
        data = {
            (split, lang): [zlib.crc32(sizes) for sizes in pairs.sizes.values()]
            for split, dataset in self.datasets.items()
            for lang, pairs in dataset.pairs.items()
        }
        flags = self.routes, architecture_of(cfg), limits, run.common.seed, run.optimization, self.cfg.aux_lr
        flags_of_weights = self._sharing.flags, self.cfg.average_updates, self.cfg.decay_epochs
        ranks.check_agreement(
            {
                "their flags. Give all the same command.": (*flags, *flags_of_weights, self.cfg.lang_temperature),
                "their data. Give all copies of one prepared folder.": (data, self.info.vocab_sizes),
                "the checkpoint that they start from. Every machine must see the same --save-dir.": start
                and (start.fine_tuning, start.run_state.get("history")),
            }
        )

    def _check_flags(self, cfg: Any) -> None:
        already_shared = self._warm_start is not None and self._warm_start.architecture.memory == "shared_private"
        if architecture_of(cfg).memory == "shared_private" and len(self.langs) < 2 and not already_shared:
            raise MemdialError(
                f"--arch {cfg._name} shares a memory between languages, but has only {self.langs[0]}. "
                "Name two or more with --langs, or use --arch gru_kvmem or gru_impmem."
            )
        if self._warm_start is None or self._warm_start.fine_tuning:  # a resumed run may have left its partner out
            self._sharing.check_partners()
        if self.cfg.average_updates < 0 or not self.cfg.decay_epochs >= 0:
            raise MemdialError("--average-updates and --decay-epochs must be at least 0")
        if self.cfg.decay_epochs and getattr(self.run.optimizer, "weight_decay", 0):
            raise MemdialError("--decay-epochs sets the weight decay, so leave out either it or --weight-decay")
        if self.cfg.lang_temperature is not None and self.cfg.lang_temperature <= 0:
            raise MemdialError("--lang-temperature must be above 0")
        if self.cfg.sampled_softmax > 0 and not defaults.takes_sparse_gradients(self.run):
            raise MemdialError("--sampled-softmax needs full precision, and the default criterion and optimizer")
        if self.cfg.best_per_lang and (REPLY not in self.info.trained_paths or "," in self.run.dataset.valid_subset):
            raise MemdialError(f"--best-per-lang needs the {REPLY} path, and one --valid-subset")
        if self.cfg.aux_lr < 0 or self.run.optimization.lr[0] <= 0:
            raise MemdialError("--lr must be above 0, and --aux-lr at least 0")

    def build_network(self, cfg: Any) -> DialogNetwork:
        if self.checkpoint is not None:
            return super().build_network(cfg)
        network = DialogNetwork(architecture_of(cfg), self.info.vocab_sizes, self.info.paths, self.run.common.seed)
        self._sharing.tie(network)
        counts = {lang: self._word_counts(lang) for lang in self.langs}
        start.start_from_counts(network, counts)
        if self.cfg.sampled_softmax > 0:
            start.sample_softmax(network, counts, self.cfg.sampled_softmax)
        for lang in () if cfg.no_pretrained_embeddings else self.langs:
            if (vectors := load_vectors(layout.language_folder(self.data, lang), cfg.embed_dim)) is not None:
                start.start_from_vectors(network, lang, torch.from_numpy(vectors))
        start.make_addressing_selective(network)
        return network

    def _word_counts(self, lang: str) -> dict[str, list[int]]:
        pairs, sides = self._training_data.pairs[lang], self.info.vocabularies[lang].sides
        written = {PATHS[path].target for path in self.info.paths}
        return {side: pairs.word_counts(side, len(sides[side])) for side in written}

    @property
    def _training_data(self) -> DialogDataset:
        return self.datasets[self.run.dataset.train_subset]

    def _schedule(self, limits: BatchLimits, seed: int) -> TrainingSchedule:
        pairs = self._training_data.pairs
        return TrainingSchedule(pairs, self.info.trained_paths, limits, seed, self.cfg.lang_temperature)

    def plan_batches(
        self, dataset: DialogDataset, limits: BatchLimits, seed: int, epoch: int, processes: int
    ) -> tuple[Sequence[RouteBatch], int]:
        if self.checkpoint is not None or dataset is not self._training_data:
            return super().plan_batches(dataset, limits, seed, epoch, processes)
        steps = list(self.run.optimization.update_freq)[:epoch][-1]
        return self._schedule(limits, seed).epoch(epoch, processes * steps), steps
