"""Compiling a network, and the cache of what was compiled."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from worldsim.sim.learned import backends

EXAMPLE = [np.float32([-1, 2])]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "user_cache_path", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache"


class Rectifier(torch.nn.Module):
    def forward(self, values):
        return (values.relu(),)


def rectified(network=Rectifier):
    return backends.fastest_backend(network, EXAMPLE, "rectifier").run(EXAMPLE)[0].tolist()


def test_workers_that_start_together_compile_once(cache, monkeypatch):
    exports, export = [], backends.export
    monkeypatch.setattr(backends, "export", lambda *given: exports.append(1) or export(*given))
    with ThreadPoolExecutor(3) as workers:
        assert list(workers.map(rectified, [Rectifier] * 3)) == [[0, 2]] * 3
    assert len(exports) == 1 and gc.isenabled()


def test_it_runs_where_no_cache_can_be_made(cache):
    cache.write_text("a file, where the folder would be")
    assert rectified() == [0, 2]


def test_a_damaged_cache_is_compiled_anew(cache):
    rectified()
    (cached,) = cache.rglob("*.onnx")
    cached.write_bytes(b"cut sho")
    assert rectified() == [0, 2]
    assert backends.onnx_backend(cached.read_bytes())
