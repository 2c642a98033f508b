"""Each GAN on each backend, reduced and native."""

import pytest
from samples import frame, gap

from uie_ros import Enhancer
from uie_ros.runtime import backends
from uie_ros.runtime.torch_runner import TorchRunner

pytestmark = pytest.mark.parametrize("name", ["attention_gan", "bcgan", "lowlight_gan"])


def on_cpu(name):
    return {native: Enhancer(name, "cpu", native=native) for native in (False, True)}


def assert_matches(expected, name, backend):
    source = frame("dark" if "low" in name else "green", (333, 201))
    for native, reference in expected.items():
        assert gap(Enhancer(name, backend, native=native)(source), reference(source)) <= 1


def test_the_cuda_code_on_torchs_cpu_device(name, monkeypatch):
    expected = on_cpu(name)
    monkeypatch.setattr(backends, "_load", lambda _, bundle, threads: TorchRunner(bundle, "cpu"))
    assert_matches(expected, name, "cuda")


def test_on_a_real_gpu(name, gpu_backend):
    assert_matches(on_cpu(name), name, gpu_backend)
