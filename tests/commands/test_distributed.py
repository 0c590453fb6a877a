"""Several processes on a CPU. They meet through a file, and talk over loopback alone."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import psutil
import pytest
import torch
from torch.testing import assert_close

from tests import toy
from tests.running import attempt, attempt_ranks, run, run_fresh, run_ranks

# A large epsilon keeps Adam from magnifying the rounding of gradients that are nearly zero.
EXACT = "--arch sp_impmem --memory-blocks 4 --dropout 0 --adam-eps 1e-4 --patience -1"
UNEVEN = f"{EXACT} --batch-size 70 --batch-size-valid 9 --max-epoch 2"  # 7 and 4 batches; 3 + 3 to validate


def last(folder):
    return folder / "checkpoint_last.pt"


def assert_same_run(one, several, folder):
    assert_close(toy.weights(last(folder / "several")), toy.weights(last(folder / "one")), atol=2e-5, rtol=0)
    for ours, theirs in zip(several.logs("valid"), one.logs("valid"), strict=True):
        keys = [key for key in theirs if re.match("loss|entropy|num_updates|bleu", key)]
        assert {key: ours[key] for key in keys} == pytest.approx({key: theirs[key] for key in keys}, abs=0.011)


@pytest.mark.parametrize(
    ("task", "ranks", "steps", "flags"),
    [
        ("memd_dialog", 2, 1, f"{UNEVEN} --clip-norm 0.1 --valid-replies 4"),
        ("multilingual_dialog", 2, 2, f"{UNEVEN} --ddp-backend legacy_ddp --tie-embeddings --lang-temperature 2"),
        ("multilingual_dialog", 2, 1, f"{UNEVEN} --share decoder --tie-encoder-embeddings --average-updates 5"),
        ("multilingual_dialog", 2, 1, f"{UNEVEN} --paths 2,response2post --tie-directions"),
        ("multilingual_dialog", 3, 1, f"{EXACT} --batch-size 999 --max-epoch 3"),  # fewer batches than ranks
        ("multilingual_dialog", 2, 1, f"{UNEVEN} --sampled-softmax 999"),  # sparse gradients, with no word left out
    ],
)
def test_ranks_equal_one_process_with_update_freq(data, tmp_path, task, ranks, steps, flags):
    one = run(toy.train_command(data, tmp_path / "one", f"{flags} --update-freq {ranks * steps}", task))
    several = run_ranks(toy.train_command(data, tmp_path / "several", f"{flags} --update-freq {steps}", task), ranks)
    assert_same_run(one, several, tmp_path)


def test_fairseqs_own_launcher_needs_no_other_flag(data, tmp_path):
    one = run(toy.train_command(data, tmp_path / "one", f"{UNEVEN} --update-freq 2"))
    several = run_fresh(toy.train_command(data, tmp_path / "several", f"{UNEVEN} --cpu --distributed-world-size 2"))
    assert several.status == 0, several.err
    assert_same_run(one, several, tmp_path)


def test_a_message_from_a_launched_process_reaches_the_user(data, tmp_path):
    config = f"--config-dir {files('fairseq_memdial') / 'configs'} --config-name memd_dialog"
    overrides = "+task.langs=fr common.cpu=true distributed_training.distributed_world_size=2"
    result = run_fresh(f"fairseq-hydra-train {config} task.data={data} {overrides}", cwd=tmp_path)
    assert "'fr'" in result.message


@pytest.mark.parametrize(("stop", "flags"), [(5, ""), (24, "--bf16")])  # in mid-cycle, and at an epoch's end
def test_two_ranks_resume_bit_exactly(data, tmp_path, stop, flags):
    for folder, limits in (("whole", [30]), ("parts", [stop, 30])):
        for limit in limits:
            model = f"--arch sp_impmem --batch-size 70 --max-update {limit} {flags}"
            run_ranks(toy.train_command(data, tmp_path / folder, model, "memd_dialog"))
    assert not toy.changed_parts(last(tmp_path / "whole"), last(tmp_path / "parts"))


def test_a_run_can_resume_on_another_number_of_processes(data, tmp_path):
    one = run(toy.train_command(data, tmp_path / "one", f"{UNEVEN} --update-freq 2"))
    run_ranks(toy.train_command(data, tmp_path / "several", f"{UNEVEN} --max-update 3"))
    assert_same_run(one, run(toy.train_command(data, tmp_path / "several", f"{UNEVEN} --update-freq 2")), tmp_path)


def test_half_precision_keeps_idle_routes_still_on_two_ranks(data, tmp_path):
    every_update = "--save-interval-updates 1 --keep-interval-updates 9"
    run_ranks(toy.train_command(data, tmp_path, f"--langs zh,en --arch gru_kvmem --fp16 --max-update 3 {every_update}"))
    moved = toy.changed_parts(tmp_path / "checkpoint_1_2.pt", tmp_path / "checkpoint_1_3.pt")
    assert moved == {"zh/encoder", "zh/memory", "zh/decoder"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--distributed-world-size 2 --distributed-init-method file:///nowhere", "would start no process"),
        ("--distributed-world-size 2 --distributed-no-spawn", "need a --distributed-init-method"),
        ("--distributed-world-size 2 --distributed-port 1", "only inside a Slurm job"),
        ("--ddp-backend fully_sharded", "cannot update one route at a time"),
        ("--use-bmuf", "cannot update one route at a time"),
        ("--memory-efficient-fp16", "cannot update one route at a time"),
    ],
)
def test_launches_that_cannot_work_are_refused(data, tmp_path, flags, cause):
    assert cause in attempt(toy.train_command(data, tmp_path, f"--arch sp_mem --cpu {flags}")).message


def test_ranks_that_start_differently_all_stop(data, tmp_path):
    command = toy.train_command(data, tmp_path / "0", "--arch sp_mem --max-update 1")
    run(command)
    causes = {f"--save-dir {tmp_path}/1": "same --save-dir", "--seed 2": "their flags", "--valid-subset test": "data"}
    for own_flags, cause in causes.items():
        for result in attempt_ranks(command, ["", own_flags]):
            assert cause in result.message


def test_when_one_rank_dies_the_other_fails(data, tmp_path):
    command = toy.train_command(data, tmp_path, "--arch sp_mem --patience -1 --max-update 5000")
    with ThreadPoolExecutor(1) as pool:
        launch = pool.submit(attempt_ranks, command, ["", f"--log-file {tmp_path}/victim"])
        while not last(tmp_path).exists() and not launch.done():
            time.sleep(0.05)
        for process in psutil.Process().children(recursive=True):
            if any(file.path.endswith("victim") for file in process.open_files()):
                process.kill()
        survivor, victim = launch.result()
    assert victim.status == -9 and "lost contact" in survivor.message
    assert torch.load(last(tmp_path))["optimizer_history"][-1]["num_updates"] < 5000
