"""The trainer that every model shares, on a tiny problem."""

import math

import pytest
import torch
from accelerate import Accelerator
from torch import nn

from worldsim.sim.accelerator import best_device, has_bf16
from worldsim.sim.training.gradient import Gradient
from worldsim.sim.training.optimise import Course, optimise


class Stop(Exception):
    pass


def fit(checkpoint, report=lambda done: None, spoil=lambda done: 1.0, errors=None):
    """A layer learns to double its input. Returns it, how the run stood, and the weights at each exam."""
    device, examined = best_device(), []
    crew = Accelerator(cpu=device.type == "cpu", mixed_precision="bf16" if has_bf16(device) else "no")
    torch.manual_seed(0)
    layer = nn.Linear(8, 8).to(device)

    def loss(factor, inputs):
        inputs = inputs + torch.randn_like(inputs)
        return factor * (layer(inputs) - 2 * inputs).square().mean()

    def batch(done, number):
        inputs = torch.randn(16, 8, generator=torch.Generator().manual_seed(number))
        return [torch.tensor(spoil(done), device=device), inputs.to(device)]

    def exam(step):
        examined.append(layer.weight.detach().clone())
        return errors.pop(0) if errors else (layer.weight.cpu() - 2 * torch.eye(8)).norm().item()

    return (
        layer,
        optimise(Course(layer, loss, 0.2, math.inf, 500, batch, exam), crew, checkpoint, report),
        examined,
    )


def test_a_stopped_run_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("worldsim.sim.training.optimise.SAVE_SECONDS", 0)
    monkeypatch.setattr("worldsim.sim.training.optimise.SAVING_SHARE", math.inf)
    reports = []

    def stop(done):
        if done > 0.5:
            raise Stop

    with pytest.raises(Stop):
        fit(tmp_path / "stopped", stop)
    resumed, whole = fit(tmp_path / "stopped", reports.append)[0], fit(tmp_path / "whole")[0]
    assert min(reports) > 0.5
    assert torch.equal(resumed.weight, whole.weight) and torch.equal(resumed.bias, whole.bias)
    assert (whole.weight.cpu() - 2 * torch.eye(8)).abs().max() < 0.1


def test_the_best_exam_is_kept_though_later_ones_follow(tmp_path):
    layer, standing, examined = fit(tmp_path / "checkpoint", errors=[9, 5, 1, 2, 2, 2, 2])
    assert standing.done == 1 and not standing.diverged
    assert torch.equal(layer.weight, examined[2]) and not torch.equal(layer.weight, examined[-1])


@pytest.mark.parametrize(
    "trouble",
    [{"spoil": lambda done: math.nan if done > 0.3 else 1.0}, {"errors": [9, 1, 50, math.nan]}],
    ids=["gradient", "exam"],
)
def test_a_diverged_run_stops_and_keeps_its_best(tmp_path, trouble):
    layer, standing, examined = fit(tmp_path / "checkpoint", **trouble)
    assert standing.diverged and standing.done < 0.7
    assert torch.equal(layer.weight, examined[1])
    assert torch.equal(fit(tmp_path / "checkpoint")[0].weight, examined[1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_replayed_gradient_equals_a_computed_one():
    weight, results = torch.ones(8, device="cuda", requires_grad=True), []
    for replayed in (False, True):
        weight.grad = torch.zeros_like(weight)
        gradient = Gradient(
            lambda n, x: ((weight * x + torch.randn_like(x)) ** n).sum(), weight.grad, 0.5, replayed
        )
        losses = [gradient.add([2 + i // 3, torch.full((8,), i / 4).cuda()], seed=i) for i in range(6)]
        results.append((weight.grad, losses))
    torch.testing.assert_close(*results)
