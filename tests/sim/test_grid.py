"""The grid model and its tuned path, with random weights."""

import numpy as np
import pytest
import torch
from grid_models import CACHED, WINDOWED, random_model, random_world, rig
from torch._subclasses import FakeTensorMode

from worldsim.sim import make_env
from worldsim.sim.grid.layers import fold, unfold
from worldsim.sim.grid.model import GridModel, Moment
from worldsim.sim.grid.runner import Runner

designs = pytest.mark.parametrize("design", [CACHED, WINDOWED], ids=["cached", "windowed"])
CPU = torch.device("cpu")


def history(model, steps):
    torch.manual_seed(1)
    latent, backdrop = torch.randn(2, 1, steps, *model.latent)
    states = torch.rand(2, 1, steps, len(model.spec.state))
    return Moment(latent, *states, backdrop), torch.rand(1, steps, len(model.spec.action))


def uncached(model, moments, actions, times, noise):
    forecast, state = model.forecast(
        Moment(*(part[:, times] for part in moments)), actions[:, times], {}, True
    )
    return forecast.latent.sample(noise, 2), state, forecast.score


def pictures(world, actions):
    return [np.concatenate([f.ravel() for f in world.step(a)[0]["pixels"].values()]) for a in actions]


def test_folding_can_be_undone():
    grid = torch.randn(2, 6, 9, 5)
    assert torch.equal(fold(grid, 3)[1, 1, 2], grid[1, 3:, 6:].flatten())
    assert torch.equal(unfold(fold(grid, 3), 3), grid)


@designs
def test_cached_steps_equal_the_sliding_window_read_anew(design):
    model, memory, reach = random_model(rig(), design), {}, design.motion.reach
    moments, actions = history(model, 2 * reach)
    noise = torch.randn(1, *model.latent)
    for now in range(2 * reach):
        frame = slice(now, now + 1)
        forecast, state = model.forecast(
            Moment(*(part[:, frame] for part in moments)), actions[:, frame], memory
        )
        cached = forecast.latent.sample(noise, 2), state, forecast.score
        window = slice(max(now + 1 - reach, 0), now + 1)
        torch.testing.assert_close(
            cached, uncached(model, moments, actions, window, noise), atol=1e-4, rtol=0
        )
    shorter = uncached(model, moments, actions, slice(1 - reach, None), noise)
    assert (shorter[0] - cached[0]).abs().max() > 1e-4


@designs
def test_the_step_compiles_as_one_static_graph_over_buffers_that_never_move(design):
    runner, graphs = Runner(random_model(rig(), design), CPU), []

    def keep(graph, inputs):
        graphs.append(graph)
        return graph

    def addresses():
        return [b.data_ptr() for b in (*runner._now, *runner._memory.values(), runner._canvas)]

    torch.compiler.reset()
    runner._advance, runner._paint = (
        torch.compile(work, backend=keep, fullgraph=True, dynamic=False)
        for work in (runner.advance, runner.paint)
    )
    eager, before = Runner(random_model(rig(), design), CPU), addresses()
    for step in range(design.motion.reach + 2):
        for each in (runner, eager):
            each.step(np.float32([0.1 * step, 0.3]), step)
        assert np.array_equal(runner.outcome().canvas, eager.outcome().canvas)
    assert len(graphs) == 2 and addresses() == before
    with FakeTensorMode(), torch.no_grad():  # in which reading any value is an error
        model = GridModel(rig(), design)
        latent, state = torch.zeros(1, *model.latent), torch.zeros(1, 3)
        now = Moment(latent, state, state, latent)
        following, _ = model.step(now, torch.zeros(1, 2), now.latent, {})
        assert model.decode(following.latent, torch.zeros(model.canvas)).dtype == torch.uint8


@designs
@pytest.mark.parametrize(("states", "actions"), [(3, 2), (0, 1), (14, 14)])
def test_a_world_takes_any_rig_and_replays_exactly_after_a_restore(tmp_path, design, states, actions):
    world = make_env(random_world(tmp_path / "world", rig(states, actions), design))
    moves = np.random.default_rng(0).uniform(-1, 1, (20, actions))
    observation, _ = world.reset(seed=3)
    assert {name: f.shape for name, f in observation["pixels"].items()} == {
        "wide": (21, 38, 3),
        "tall": (24, 10, 3),
    }
    marks, first = {}, []
    for step in range(len(moves)):
        marks[step] = world.snapshot()
        first += pictures(world, moves[step : step + 1])
    for step in (12, 2, 0, 19):
        world.restore(marks[step])
        assert np.array_equal(pictures(world, moves[step:]), first[step:])
    world.reset(seed=3)
    assert np.array_equal(pictures(world, moves), first)
    world.reset(seed=3)
    assert not np.array_equal(pictures(world, -moves), first)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@designs
def test_cuda_graphs_in_bf16_follow_the_cpu_and_wait_for_nothing(design):
    gpu, cpu = (Runner(random_model(rig(), design), torch.device(name)) for name in ("cuda", "cpu"))
    moments, actions = history(cpu.model, 2 * design.motion.reach)
    for step, action in enumerate(actions[0]):
        for runner in (gpu, cpu):
            for buffer, part in zip(runner._now, moments, strict=True):
                buffer.copy_(part[:, step])
            runner._action.copy_(action)
            runner._noise.copy_(moments.latent[:, 0])
        held = torch.cuda.memory_allocated()
        torch.cuda.set_sync_debug_mode("error")
        gpu._advance()
        gpu._paint()
        torch.cuda.set_sync_debug_mode("default")
        cpu._advance()
        ours, theirs = gpu.outcome(), cpu.outcome()
        assert torch.cuda.memory_allocated() <= held
        assert np.abs(ours.canvas.astype(int) - theirs.canvas).mean() < 2
        np.testing.assert_allclose(ours.state, theirs.state, atol=0.03)
    assert gpu.name == "torch-cuda-bf16"
