"""memdial evaluate and analyze, and scoring replies during training."""

import json
import re
import shutil

import numpy as np
import pytest
import torch

from fairseq_memdial import MemdialError, load
from fairseq_memdial.analysis.measurements import dispersion
from fairseq_memdial.routes import BACKWARD, Route
from fairseq_memdial.stored_model import StoredModel
from tests import toy
from tests.nn import plain
from tests.running import USER_DIR, attempt, run


def test_evaluate_agrees_with_reply_score_and_validate(data, trained, mmi_model, tmp_path):
    entries = json.loads(run(f"memdial evaluate {trained} {mmi_model} --data {data} --json").out)
    assert [entry["lang"] for entry in entries] == ["en", "en", "zh"]
    good, unsure, _ = entries
    assert good["bleu-2"] == pytest.approx(100) and good["perplexity-other-post"] > 5 * good["perplexity"]
    assert good["rank-1-of-10"] > 0.5 and unsure["p-values"]["bleu-1"] < 0.05

    replies = run(f"memdial reply {mmi_model} --input {data}/en/test.post.txt").out
    (tmp_path / "hyp").write_text(replies)
    (scored,) = json.loads(
        run(f"memdial score --lang en --hyp {tmp_path}/hyp --ref {data}/en/test.response.txt --json").out
    )
    assert all(unsure[name] == value for name, value in scored.items() if name != "system")
    flags = f"--task memd_dialog --path {mmi_model} --valid-subset test --log-format json"
    (log,) = run(f"fairseq-validate {data} {USER_DIR} {flags}").logs("test")
    assert unsure["perplexity"] == pytest.approx(log["ppl"], abs=0.01)
    assert "rank-1-of-10" in run(f"memdial evaluate {trained} --data {data} --lang zh --limit 12").out


def test_a_backward_model_judges_the_replies(data, trained, tmp_path):
    flags = "--langs en --arch gru_seq2seq --paths response2post --lr 1e-2 --max-update 90"
    run(toy.train_command(data, tmp_path, flags))
    command = f"memdial evaluate {trained} --data {data} --json --judge"
    (found,) = json.loads(run(f"{command} {tmp_path} --lang en").out)
    judge = StoredModel.read(tmp_path)
    network, ids = judge.network(["en"]), judge.info.vocabularies["en"].encode
    pairs = toy.pairs("en")["test"]  # the model's replies are these responses
    losses = [
        plain.sentence_nll(network, Route("en", BACKWARD), ids(response, "response"), ids(post, "post")).sum().item()
        for post, response in pairs
    ]
    assert found["relevance"] == pytest.approx(-np.mean(losses), abs=1e-3)
    assert found["relevance"] > found["chance-relevance"] + 1
    assert "judges en, not zh" in attempt(f"{command} {tmp_path} --lang zh").message
    assert "Train a judge with" in attempt(f"{command} {trained}").message
    with pytest.raises(MemdialError, match="cannot score posts"):
        load(trained).score(["so red cat"], ["cat red"], "en", backward=True)


def test_bleu_can_choose_the_best_checkpoint_without_changing_training(data, tmp_path):
    flags = "--arch sp_mem --lr 1e-2 --max-update 120 --validate-interval-updates 40"
    logs = run(toy.train_command(data, tmp_path / "bleu", f"{flags} --best-checkpoint-metric bleu-2")).logs("valid")
    assert logs[0]["bleu-2"] == pytest.approx((logs[0]["bleu-2_en"] + logs[0]["bleu-2_zh"]) / 2, abs=1e-2)
    best = torch.load(tmp_path / "bleu/checkpoint_best.pt")["extra_state"]["val_loss"]
    assert best == pytest.approx(max(log["bleu-2"] for log in logs), abs=1e-3) and best > logs[0]["bleu-2"]
    assert 0 < logs[-1]["distinct-2"] < 1
    run(toy.train_command(data, tmp_path / "loss", flags))
    assert not toy.changed_parts(tmp_path / "bleu/checkpoint_last.pt", tmp_path / "loss/checkpoint_last.pt")


def test_dispersion_worked_out_on_paper():
    found = dispersion(np.array([[3, 0, 5], [-3, 0, 5], [0, 1, 5], [0, -1, 5]]))
    assert found["pv"] == pytest.approx([0.9, 0.1, 0])
    assert found["variance-of-pv"] == pytest.approx((0.81 + 0.01) / 3 - 1 / 9)


def test_analyze(data, trained, mmi_model, tmp_path):
    flags = "--langs en --arch gru_kvmem --attention none --lr 1e-2 --dropout 0 --max-update 120"
    run(toy.train_command(data, tmp_path / "no-attention", flags))
    odd = shutil.copy(mmi_model, tmp_path / "<i>$x^$.pt")
    run(f"memdial analyze {trained} '{odd}' {tmp_path}/no-attention --data {data} --dest {tmp_path}/out")
    page, numbers = (
        (tmp_path / "out/report.html").read_text("utf-8"),
        json.loads((tmp_path / "out/numbers.json").read_bytes()),
    )

    assert "<i>" not in page and "&lt;i&gt;$x^$.pt" in page and "猫" in page
    assert {source[:15] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/png;"}
    assert page.count("<img") == len(list((tmp_path / "out").glob("*.png"))) == 3 + 4 + 1 + 2
    assert list(numbers["memory-keys"][trained.parent.name]) == ["private en", "shared", "private zh"]
    assert {(point["path"], point["split"]) for point in numbers["training"][odd.name]} >= {
        ("post2post", "train"),
        ("response", "valid"),
    }
    needed = numbers["memory-use"][-1]  # without attention, the memory is the decoder's only way to the post
    assert needed["loss-with-mean-reading"] > needed["loss"] + 0.3
    assert needed["entropy"] < needed["entropy-of-mean"] <= 4 and needed["slots-in-use"] > 1
