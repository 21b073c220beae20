import pytest
import torch
from torch import nn

from worldsim.sim.learned.consistency import Consistency

CONSISTENCY = Consistency(sigma_data=1.0, sigma_min=0.02, sigma_max=20.0)


@pytest.fixture(scope="module")
def two_outcomes():
    """A network taught that the latent is -1 or 1."""
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(3, 48), nn.SiLU(), nn.Linear(48, 48), nn.SiLU(), nn.Linear(48, 1))
    optimiser = torch.optim.Adam(layers.parameters(), 0.01)

    def network(noisy, levels):
        return layers(torch.cat([noisy, levels.expand(len(noisy), 2)], dim=1))

    for _ in range(500):
        optimiser.zero_grad()
        CONSISTENCY.miss(network, torch.randn(256, 1).sign()).square().mean().backward()
        optimiser.step()
    return network


def test_a_jump_to_the_same_level_changes_nothing(two_outcomes):
    noisy, level = torch.linspace(-3, 3, 7)[:, None], torch.tensor([0.7])
    assert torch.allclose(CONSISTENCY.jump(two_outcomes, noisy, level, level), noisy)


def test_samples_show_both_outcomes(two_outcomes):
    torch.manual_seed(1)
    samples = CONSISTENCY.sample(two_outcomes, torch.randn(1000, 1), steps=8)
    assert 0.35 < (samples > 0).float().mean() < 0.65
    assert ((samples.abs() - 1).abs() < 0.25).float().mean() > 0.8
