import numpy as np
import pytest
from samples import frame, gap

from uie_ros import Enhancer, Segmenter, UieError
from uie_ros.runtime import backends
from uie_ros.runtime.torch_runner import TorchRunner
from uie_ros.simulation.dive import waterfall

real_load = backends._load


def assert_matches_cpu(backend):
    enhance, on_cpu = Enhancer(backend=backend), Enhancer(backend="cpu")
    assert set(enhance.backend.runners) == {"camera", "pass"}
    for water, size in [("dark", (1920, 1080)), ("blue", (33, 21)), ("green", (2300, 1300))]:
        assert gap(enhance(frame(water, size)), on_cpu(frame(water, size))) <= 1
    picture, _ = waterfall(samples=600)
    assert (
        Segmenter(backend=backend)(picture) == Segmenter(backend="cpu")(picture)
    ).mean() > 0.9999


def use_as_cuda(monkeypatch, make_runner):
    def load(backend, bundle, threads):
        if backend == "tensorrt":
            raise ModuleNotFoundError(name="tensorrt")
        return make_runner(bundle) if backend == "cuda" else real_load(backend, bundle, threads)

    monkeypatch.setattr(backends, "_load", load)


def test_on_a_real_gpu(gpu_backend):
    assert_matches_cpu(gpu_backend)


def test_the_cuda_code_on_torchs_cpu_device(monkeypatch):
    use_as_cuda(monkeypatch, lambda bundle: TorchRunner(bundle, "cpu"))
    assert_matches_cpu("cuda")
    assert Enhancer().backend.name == "cuda"


@pytest.mark.parametrize(("kind", "error"), [("camera", 0.02), ("camera", np.nan), ("pass", 2)])
def test_a_gpu_that_computes_wrongly_is_not_used(monkeypatch, kind, error):
    def faulty(bundle):
        runner = TorchRunner(bundle, "cpu")
        return (lambda inputs: runner(inputs) + error) if bundle.kind == kind else runner

    use_as_cuda(monkeypatch, faulty)
    chosen = Enhancer().backend
    assert chosen.name == "cpu"
    assert "tensorrt is not installed" in chosen.reason
    assert "differs from the CPU's result" in chosen.reason
    with pytest.raises(UieError, match="differs from the CPU's result"):
        Enhancer(backend="cuda")


@pytest.mark.parametrize("kind", ["camera", "pass"])
def test_only_auto_goes_on_with_the_next_backend_when_one_fails(monkeypatch, caplog, kind):
    broken = []

    def failing(bundle):
        runner = TorchRunner(bundle, "cpu")
        return lambda inputs: 1 / 0 if bundle.kind in broken else runner(inputs)

    use_as_cuda(monkeypatch, failing)
    auto, named = Enhancer(), Enhancer(backend="cuda")
    before = auto(frame())
    broken.append(kind)
    assert max(gap(auto(frame()), before) for _ in range(2)) <= 1
    assert (auto.backend.name, auto.backend.failures) == ("cpu", 1)
    assert "cuda failed while running: division by zero" in caplog.text
    with pytest.raises(ZeroDivisionError):
        named(frame())
