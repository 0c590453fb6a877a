"""How to search for replies."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from fairseq_memdial.errors import MemdialError

DEFAULT_BEAM = 5
MMI_WEIGHTS = {"bidi": 0.5, "antilm": 0.3}
MMI_WORDS = 5
LONGEST_REPLY = 1024
_HIGHEST_PENALTY = 100

MMIForm = Literal["bidi", "antilm"]


def default_beam(nbest: int, samples: bool, mmi: str | None) -> int:
    """The best of several draws would be a safer reply than was asked for, unless MMI chooses it."""
    return nbest if samples and mmi is None else max(DEFAULT_BEAM, nbest)


@dataclass(frozen=True)
class MMI:
    """Li et al.'s two objectives. Each log-probability is divided by its length ** lenpen, as a plain
    score is, so weight 0 with no bonus is plain search, and lenpen 0 gives the published formulas."""

    form: str
    weight: float
    bonus: float = 0.0
    words: int = MMI_WORDS

    @classmethod
    def from_flags(cls, form: str | None, weight: float | None, bonus: float, words: int) -> "MMI | None":
        if form is None:
            if weight is not None or bonus:
                raise MemdialError("--mmi-weight and --mmi-bonus need --mmi bidi or --mmi antilm")
            return None
        if form not in MMI_WEIGHTS:
            raise MemdialError(f"--mmi must be bidi or antilm, not {form}")
        weight = MMI_WEIGHTS[form] if weight is None else weight
        if not 0 <= weight <= 1 or words < 1:
            raise MemdialError("--mmi-weight must be from 0 to 1, and --mmi-words at least 1")
        return cls(form, weight, bonus, words)

    def score(self, parts: dict[str, float], post_length: int, lenpen: float) -> float:
        """Lengths count the end of the sentence; `words` does not."""
        reply_scale = (parts["words"] + 1) ** lenpen
        if self.form == "antilm":
            main = (parts["forward"] - self.weight * parts["language_model"]) / reply_scale
        else:
            main = (1 - self.weight) * parts["forward"] / reply_scale
            main += self.weight * parts["backward"] / post_length**lenpen
        return main + self.bonus * parts["words"]


@dataclass(frozen=True)
class Diverse:
    """Draws, among plausible words, those that the post makes likelier than an empty post does."""

    weight: float = 0.85
    min_p: float = 0.1
    penalty: float = 2.0

    @classmethod
    def from_flags(cls, flags: Any) -> "Diverse | None":
        given = {each.name: getattr(flags, f"diverse_{each.name}") for each in fields(cls)}
        given = {name: value for name, value in given.items() if value is not None}
        if not (flags.diverse or given):
            return None
        rule = cls(**given)
        if not (0 <= rule.weight <= 1 and 0 < rule.min_p <= 1 and 0 <= rule.penalty <= _HIGHEST_PENALTY):
            raise MemdialError(
                "--diverse-weight must be from 0 to 1, --diverse-min-p above 0 and at most 1, "
                f"and --diverse-penalty from 0 to {_HIGHEST_PENALTY}"
            )
        return rule


DIVERSE_HELP = {
    "diverse": "draw replies that are specific to the post; needs no second model",
    "diverse_weight": f"how much to discount words that follow an empty post too (default: {Diverse.weight})",
    "diverse_min_p": f"keep to words with this share of the best one's probability (default: {Diverse.min_p})",
    "diverse_penalty": f"for each time that the reply already has a word (default: {Diverse.penalty})",
}


@dataclass(frozen=True)
class Decoding:
    """Each field is the `memdial reply` flag of the same name."""

    beam: int | None = None
    nbest: int = 1
    min_len: int = 1
    max_len: int = 200
    lenpen: float = 1.0
    no_repeat_ngram_size: int = 0
    sampling: bool = False
    top_k: int | None = None
    top_p: float | None = None
    temperature: float = 1.0
    seed: int | None = None
    diverse: bool = False
    diverse_weight: float | None = None
    diverse_min_p: float | None = None
    diverse_penalty: float | None = None
    mmi: MMIForm | None = None
    mmi_weight: float | None = None
    mmi_bonus: float = 0.0
    mmi_words: int = MMI_WORDS
    allow_unk: bool = False
    batch_size: int = 32

    def __post_init__(self) -> None:
        for holds, rule in (
            (1 <= self.nbest <= self.width, "--nbest must be from 1 to --beam"),
            (0 <= self.min_len <= self.max_len, "--min-len must be from 0 to --max-len"),
            (1 <= self.max_len <= LONGEST_REPLY, f"--max-len must be from 1 to {LONGEST_REPLY}"),
            (self.no_repeat_ngram_size >= 0, "--no-repeat-ngram-size must be at least 0"),
            (self.top_k is None or self.top_k >= 1, "--top-k must be at least 1"),
            (self.top_p is None or 0 < self.top_p <= 1, "--top-p must be above 0 and at most 1"),
            (self.temperature > 0, "--temperature must be above 0"),
            (self.batch_size >= 1, "--batch-size must be at least 1"),
        ):
            if not holds:
                raise MemdialError(rule)
        self.objective  # noqa: B018 (checks the MMI flags)
        Diverse.from_flags(self)

    @property
    def samples(self) -> bool:
        return self.sampling or any(each is not None for each in (self.top_k, self.top_p, Diverse.from_flags(self)))

    @property
    def width(self) -> int:
        """How many candidates are kept or drawn for each post."""
        return default_beam(self.nbest, self.samples, self.mmi) if self.beam is None else self.beam

    @property
    def objective(self) -> MMI | None:
        return MMI.from_flags(self.mmi, self.mmi_weight, self.mmi_bonus, self.mmi_words)


class DecodingOptions(TypedDict, total=False):
    """Decoding's fields as keyword arguments, for type checkers."""

    beam: int | None
    nbest: int
    min_len: int
    max_len: int
    lenpen: float
    no_repeat_ngram_size: int
    sampling: bool
    top_k: int | None
    top_p: float | None
    temperature: float
    seed: int | None
    diverse: bool
    diverse_weight: float | None
    diverse_min_p: float | None
    diverse_penalty: float | None
    mmi: MMIForm | None
    mmi_weight: float | None
    mmi_bonus: float
    mmi_words: int
    allow_unk: bool
    batch_size: int
