"""A study's scores as rows of data, tables and verdicts."""

import functools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from fairseq_memdial.evaluation.scoring import Scorer, Scores
from fairseq_memdial.experiments.study import Claim, Row, Table

Cells = tuple[list[str], list[list[str]]]  # headers and rows

_SIGNIFICANT = 0.05
_STYLES = {"perplexity": ".1f", "perplexity-mean-reading": ".1f", "rank-1-of-10": ".3f", "variance-of-pv": ".2e"}
LEGEND = (
    "A ± b is the mean and standard deviation over seeds; a bare number has one seed. In brackets is BLEU against "
    "shuffled references. * marks a difference from the group's first row that has p < 0.05, and one sign, in every "
    "seed that both have, so a row with one seed is compared with that seed, not with the mean. "
    "The test is paired randomisation over posts, and covers BLEU and the distinct measures."
)


class Results:
    def __init__(self, scores: Mapping[tuple[Row, int], Scores], references: Mapping[str, Sequence[str]]) -> None:
        self._references = references
        self._by_row: dict[Row, dict[int, Scores]] = {}
        for (row, seed), found in scores.items():
            self._by_row.setdefault(row, {})[seed] = found

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {name: value for name, value in scores.items() if name != "texts"}
            | {"system": row.system, "variant": row.variant, "lang": row.lang, "seed": seed}
            | {"train-size": dict(row.sizes), "start": row.start}
            for row, by_seed in self._by_row.items()
            for seed, scores in by_seed.items()
        ]

    def table(self, table: Table) -> Cells:
        metrics = [
            name for name in table.metrics if any(self._values(row, name) for each in table.groups for row in each)
        ]
        rows = [
            [_data(row), row.label, *(self._cell(row, group[0], name) for name in metrics)]
            for group in table.groups
            for row in group
        ]
        return ["data", "system", *metrics], rows

    def claims(self, claims: Sequence[Claim]) -> Cells:
        rows = []
        for claim in claims:
            text, metric, row, baseline, in_paper = claim
            p_values = ", ".join(f"{each[metric]:.3f}" for each in self._p_values(row, baseline))
            ratios = [self._ratio(row, baseline, name) for name in (metric, "perplexity")]
            verdict = {1: "yes", 0: "no", -1: "no, the reverse"}[self._direction(row, baseline, metric)]
            if verdict == "yes" and sum(self._values(row, metric)) <= sum(self._values(row, f"chance-{metric}")):
                verdict = "no, at chance level"  # longer replies raise BLEU against any reference
            verdict += " (one seed)" * (len(self._paired(row, baseline)) == 1)
            compared, paper = f"{row.label} / {baseline.label}", f"{in_paper:.2f}" if in_paper else ""
            rows.append([text, _data(row), compared, paper, ratios[0], p_values, ratios[1], verdict])
        ours = f"our {claims[0].metric} ratio"
        return ["claim", "data", "systems", "paper's ratio", ours, "p, by seed", "perplexity ratio", "shown"], rows

    def _values(self, row: Row, metric: str) -> list[float]:
        return [scores[metric] for scores in self._by_row[row].values() if metric in scores]

    def _paired(self, row: Row, baseline: Row) -> list[tuple[Scores, Scores]]:
        theirs = self._by_row[baseline]
        return [(scores, theirs[seed]) for seed, scores in self._by_row[row].items() if seed in theirs]

    def _ratio(self, row: Row, baseline: Row, metric: str) -> str:
        ours, theirs = (sum(each[metric] for each in side) for side in zip(*self._paired(row, baseline), strict=True))
        return f"{ours / theirs:.2f}" if theirs else ""

    @functools.cache  # noqa: B019
    def _p_values(self, row: Row, baseline: Row) -> list[dict[str, float]]:
        scorer, references = Scorer(row.lang), self._references[row.lang]
        return [
            scorer.score({"baseline": theirs["texts"], "row": ours["texts"]}, references, chance=False)[1]["p-values"]
            for ours, theirs in self._paired(row, baseline)
        ]

    def _direction(self, row: Row, baseline: Row, metric: str) -> int:
        """1 or -1 if the row is significantly higher or lower in every seed, and otherwise 0."""
        if row == baseline or any(each.get(metric, 1) >= _SIGNIFICANT for each in self._p_values(row, baseline)):
            return 0
        signs = {1 if ours[metric] > theirs[metric] else -1 for ours, theirs in self._paired(row, baseline)}
        return signs.pop() if len(signs) == 1 else 0

    def _cell(self, row: Row, baseline: Row, metric: str) -> str:
        if not (values := self._values(row, metric)):
            return ""
        style = _STYLES.get(metric, ".4f" if "distinct" in metric else ".2f")
        cell = format(statistics.mean(values), style)
        if len(values) > 1:
            cell += f" ± {statistics.stdev(values):{style}}"
        if chance := self._values(row, f"chance-{metric}"):
            cell += f" ({statistics.mean(chance):{style}})"
        return cell + "*" * abs(self._direction(row, baseline, metric))


def _data(row: Row) -> str:
    """The row's own language first."""
    sizes = sorted(row.sizes, key=lambda size: size[0] != row.lang)
    return " + ".join(f"{lang} {pairs:,}" for lang, pairs in sizes)
