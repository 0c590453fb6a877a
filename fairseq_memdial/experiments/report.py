"""The files that a finished study leaves."""

import json
from pathlib import Path

from fairseq_memdial.analysis.html_page import HtmlPage
from fairseq_memdial.evaluation.tables import format_table
from fairseq_memdial.experiments.results import LEGEND, Results
from fairseq_memdial.experiments.study import Study
from fairseq_memdial.staging import write_whole

REPORT, FIGURES = "report.html", "figures"
_CLAIMS = (
    "A claim is shown if its ratio is above 1, with p < 0.05, in every seed, and a BLEU is above its chance level. "
    "The papers' corpora and sizes differ from these, so only ratios compare. A perplexity ratio below 1 favours the "
    "first system."
)


def write_report(study: Study, results: Results, about: str, dest: Path) -> None:
    sections = [("Claims", _CLAIMS, results.claims(study.claims))]
    sections += [(table.title, table.about, results.table(table)) for table in study.tables]
    page, markdown = HtmlPage(dest, study.title), [f"# {study.title}", LEGEND]
    for paragraph in (about, LEGEND):
        page.paragraph(paragraph)
    page.link(f"{FIGURES}/{REPORT}", "Figures and sample replies")
    for title, explanation, (headers, rows) in sections:
        page.section(title, explanation)
        page.table(headers, rows)
        markdown += [f"## {title}", explanation, format_table(rows, headers, "markdown")]
    page.write(REPORT)
    write_whole(dest / "tables.md", "\n\n".join(markdown) + "\n")
    write_whole(dest / "results.json", json.dumps(results.to_json(), ensure_ascii=False, indent=1) + "\n")
