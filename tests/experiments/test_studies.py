import json
import shlex

import pytest
import torch
from fairseq import options

from fairseq_memdial.cli import main
from fairseq_memdial.errors import MemdialError
from fairseq_memdial.experiments import memd_study, stock
from fairseq_memdial.experiments.memory_study import CUT, memory_study
from fairseq_memdial.experiments.results import Results
from fairseq_memdial.experiments.runner import Runner
from fairseq_memdial.experiments.sizes import SIZES, stock_rows
from fairseq_memdial.experiments.study import Claim, Row, Table, Training
from fairseq_memdial.tasks.data import Pairs
from fairseq_memdial.tasks.train_size import chosen_pairs
from tests.running import run

AVAILABLE = {"zh": 4_400_000, "en": 2_100_000}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("build", [memory_study, memd_study.memd_study])
def test_every_training_has_a_folder_of_its_own_and_every_claim_its_rows(build, size):
    study = build(SIZES[size], AVAILABLE)
    seeds = study.seeds(3)
    trainings = Runner.trainings(seeds)
    assert len({(training.folder, seed) for training, seed in trainings}) == len(trainings)
    for position, (training, seed) in enumerate(trainings):
        assert all((needed, seed) in trainings[:position] for needed in training.needs)
    assert {row for claim in study.claims for row in (claim.row, claim.baseline)} | {*study.headline} <= seeds.keys()
    assert len({(row.label, row.lang, row.sizes) for row in seeds}) == len(seeds)


def test_the_memory_study_has_the_papers_sizes_and_the_control():
    rows = memory_study(SIZES["paper"], AVAILABLE).seeds(3)
    sizes = {tuple(pairs for _, pairs in row.sizes) for row in rows if row.system == "SPImpMem"}
    balanced = {(pairs, pairs) for pairs in (100_000, 400_000, 1_000_000)}
    assert sizes == balanced | {(4_400_000, 2_100_000), (100_000, 1_000_000), (1_000_000, 100_000)}
    assert {len(seeds) for row, seeds in rows.items() if row.system == CUT} == {1, 3}
    with pytest.raises(MemdialError, match="two or more"):
        memory_study(SIZES["small"], {"zh": 9999})


@pytest.mark.parametrize(
    ("pairs", "expected"), [((20_000,), (200, 4)), ((2_000,), (63, 4)), ((2_000, 20_000), (63, 13))]
)
def test_the_scarce_language_sets_the_interval_and_its_partner_keeps_its_patience(pairs, expected):
    assert SIZES["small"].validation(tuple(zip(("zh", "en"), pairs, strict=False))) == expected


def test_a_comma_that_may_mark_thousands_is_refused(data, tmp_path, capsys):
    command = f"experiment memd --data {data} --langs en --dest {tmp_path} --dry-run --train-sizes".split()
    with pytest.raises(SystemExit):
        main.run([*command, "2,500"])
    assert "may mark thousands" in capsys.readouterr().err
    main.run([*command, "100, 200"])
    assert "--train-size en=200" in capsys.readouterr().out


@pytest.mark.parametrize("study", ["memory", "memd"])
def test_fairseq_accepts_every_command(data, tmp_path, capsys, study):
    main.run(f"experiment {study} --data {data} --size smoke --dest {tmp_path}/out --dry-run".split())
    commands = capsys.readouterr().out.replace("REPLY_UPDATES", "1").splitlines()
    for command in commands:
        assert options.parse_args_and_arch(options.get_training_parser(), shlex.split(command)[1:]).max_update > 0
    assert len(commands) > 30 and not (tmp_path / "out").exists()


def test_stock_models_get_the_pairs_that_train_size_chooses(data, tmp_path):
    stock.write_subset(data, "en", 20, 7, tmp_path / "en")
    whole, written = (Pairs.load(folder / "en", "train") for folder in (data, tmp_path))
    chosen = whole.subset(chosen_pairs("en", 20, whole.size, 7))
    for side, sentences in written.sentences.items():
        assert [each.tolist() for each in sentences] == [each.tolist() for each in chosen.sentences[side]]


def test_a_stock_model_is_validated_when_the_interval_is_one_epoch(data, tmp_path):
    size = SIZES["smoke"]._replace(most_cycles=6)
    (training,) = stock_rows(size, size.memory, 32, (("en", 64),))[0].trainings
    runner = Runner(data, tmp_path, size, "test", "cpu", 1, [])
    stock.write_subset(data, "en", 64, 1, tmp_path / "subsets/en64_seed1")
    logs = run(f"{shlex.join(runner.command(training, 1))} --log-format json").logs("valid")
    assert [log["num_updates"] for log in logs] == [2, 4, 6]


@pytest.mark.parametrize(("diverse_seeds", "verdict"), [((1, 2), "yes"), ((1,), "no")])
def test_a_claim_must_hold_in_every_seed(diverse_seeds, verdict):
    dull, varied = ["i do"] * 40, [f"a{number} b{number}" for number in range(40)]
    base, row = (Row(name, "en", (Training(name, "", (("en", 1000),)),)) for name in ("base", "new"))

    def scores(texts):
        return {"texts": texts, "distinct-2": len(set(texts)) / 40, "perplexity": 9, "bleu-4": 2, "chance-bleu-4": 1}

    found = {(base, seed): scores(dull) for seed in (1, 2)}
    found |= {(row, seed): scores(varied if seed in diverse_seeds else dull) for seed in (1, 2)}
    results = Results(found, {"en": varied})
    (claim,) = results.claims([Claim("it helps", "distinct-2", row, base, 5.0)])[1]
    assert (claim[3], claim[4], claim[-1]) == ("5.00", "40.00" if verdict == "yes" else "20.50", verdict)
    first, second = results.table(Table("", "", ["distinct-2", "bleu-4"], [[base, row]]))[1]
    assert first == ["en 1,000", "base", "0.0250 ± 0.0000", "2.00 ± 0.00 (1.00)"]
    assert second[2] == ("1.0000 ± 0.0000*" if verdict == "yes" else "0.5125 ± 0.6894")


@pytest.mark.parametrize(("chance", "verdict"), [(1, "yes (one seed)"), (100, "no, at chance level (one seed)")])
def test_a_gain_in_bleu_that_shuffled_references_give_too_shows_nothing(chance, verdict):
    base, row = (Row(name, "en", (Training(name, "", (("en", 1000),)),)) for name in ("base", "new"))
    good = ["i do like it too"] * 40
    found = {
        (base, 1): {"texts": ["no"] * 40, "bleu-4": 1, "chance-bleu-4": 1, "perplexity": 9},
        (row, 1): {"texts": good, "bleu-4": 100, "chance-bleu-4": chance, "perplexity": 9},
    }
    (claim,) = Results(found, {"en": good}).claims([Claim("it helps", "bleu-4", row, base)])[1]
    assert claim[-1] == verdict


def test_a_study_runs_resumes_and_keeps_to_its_settings(data, tmp_path, capsys, monkeypatch):
    whole = memd_study.memd_study

    def four_rows(*arguments):
        study = whole(*arguments)
        rows = [*study.tables[2].groups[0], study.tables[-1].groups[0][1]]
        study.tables, study.claims, study.pictured = (
            [study.tables[2]._replace(groups=[rows])],
            study.claims[:2],
            rows[:2],
        )
        return study

    monkeypatch.setattr(memd_study, "memd_study", four_rows)
    command = f"experiment memd --data {data} --langs en --size smoke --dest {tmp_path} --jobs 2".split()
    main.run(command)
    first = (tmp_path / "results.json").read_text()
    rows = {row["system"]: row for row in json.loads(first)}
    assert list(rows) == ["Enc-Dec", "MEMD", "Enc-Dec, trained on", "fairseq lstm"]
    assert [row["updates"] for row in rows.values()] == [8, 24, 8, 8]
    assert (rows["MEMD"]["start"], rows["MEMD"]["train-size"], rows["MEMD"]["seed"]) == ("advance-2", {"en": 200}, 1)
    assert all(row["perplexity"] > 1 and "chance-bleu-4" in row and row["replies"] == 20 for row in rows.values())
    starts = {
        torch.load(tmp_path / rows[name]["checkpoint"])["cfg"]["checkpoint"]["finetune_from_model"]
        for name in list(rows)[1:3]
    }
    assert starts == {str(tmp_path / rows["Enc-Dec"]["checkpoint"])}
    assert "Control: more so than training on" in (tmp_path / "report.html").read_text("utf-8")

    capsys.readouterr()
    main.run(command)
    assert "fairseq-" not in capsys.readouterr().out and (tmp_path / "results.json").read_text() == first
    with pytest.raises(MemdialError, match="started with other flags"):
        main.run([*command, "--dropout", "0"])
