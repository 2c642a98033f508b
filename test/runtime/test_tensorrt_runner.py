"""The runner and the engine cache, on stand-ins for TensorRT and CUDA.

They hold the runner to its side of the protocol. They say nothing of NVIDIA's side.
"""

import ctypes
import enum
import fcntl
import importlib
import re
import resource
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from samples import frame, gap

from uie_ros import Enhancer, Segmenter, runtime
from uie_ros.runtime import backends, engines
from uie_ros.runtime.backends import export_engines
from uie_ros.runtime.bundle import OUTPUT, open_bundle
from uie_ros.runtime.cpu import CpuRunner
from uie_ros.tools import doctor

Status = enum.IntEnum("Status", {"cudaSuccess": 0})
OK = Status.cudaSuccess
GPU_MODULES = ("tensorrt_runner",)


class Cuda:
    """Work queued on the stream happens only when the stream is waited for."""

    cudaError_t = Status
    cudaMemcpyKind = SimpleNamespace(cudaMemcpyHostToDevice="up", cudaMemcpyDeviceToHost="down")

    def __init__(self):
        self.gpu, self.host, self.device, self.queue = b"Orin", {}, {}, []
        self.cudaGetDevice = self.cudaStreamCreate = lambda: (OK, 7)
        self.cudaStreamDestroy = lambda stream: (OK,)
        self.cudaMallocHost = lambda size: self.allocate(self.host, size)
        self.cudaMalloc = lambda size: self.allocate(self.device, size)
        self.cudaFreeHost, self.cudaFree = self.host.pop, self.device.pop

    def allocate(self, memory, size):
        block = np.zeros(size, np.uint8)
        memory[block.ctypes.data] = block
        return OK, block.ctypes.data

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.gpu, major=8, minor=7, multiProcessorCount=16)

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        into, out_of = (self.device, self.host) if kind == "up" else (self.host, self.device)
        assert size <= min(into[target].size, out_of[source].size)
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        while self.queue:
            self.queue.pop(0)()
        return (OK,)


class Engine:
    """An engine and its context in one, computed by ONNX Runtime."""

    def __init__(self, bundle, cuda):
        self.bundle, self.cuda, self.run = bundle, cuda, CpuRunner(bundle)
        self.inputs, output = bundle.probe()
        self.addresses, self.shapes = {}, {}
        self.create_execution_context = lambda: self
        self.get_tensor_dtype = lambda name: output.dtype

    def set_input_shape(self, name, shape):
        low, _, high = self.bundle.shape_ranges.get(name, [self.inputs[name].shape] * 3)
        self.shapes[name] = shape
        return np.less_equal(low, shape).all() and np.less_equal(shape, high).all()

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return True

    def get_tensor_shape(self, name):
        return self.run({n: np.ones(s, self.inputs[n].dtype) for n, s in self.shapes.items()}).shape

    def execute_async_v3(self, stream):
        memory = {name: self.cuda.device[address] for name, address in self.addresses.items()}

        def work():
            inputs = {
                n: np.ndarray(s, self.inputs[n].dtype, memory[n]) for n, s in self.shapes.items()
            }
            result = self.run(inputs)
            np.ndarray(result.shape, result.dtype, memory[OUTPUT])[...] = result

        self.cuda.queue.append(work)
        return True


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    cuda = Cuda()
    state = SimpleNamespace(cuda=cuda, built=[], driver="540", may_build=threading.Event())
    state.may_build.set()

    def build(trt, bundle):
        state.may_build.wait()
        state.built.append(bundle.name)
        return f"{state.driver} {bundle.name}".encode()

    def load(plan):
        driver, name = plan.decode().split()
        return Engine(open_bundle(name), cuda) if driver == state.driver else None

    state.trt = SimpleNamespace(
        __version__="10.3.0",
        nptype=lambda kind: kind,
        Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=load),
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorrt", state.trt)
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(runtime=cuda))
    for name in GPU_MODULES:
        monkeypatch.delitem(sys.modules, f"uie_ros.runtime.{name}", raising=False)
    runner = importlib.import_module("uie_ros.runtime.tensorrt_runner")
    monkeypatch.setattr(runner, "build_plan", build)
    monkeypatch.setattr(runner, "trt_logger", lambda trt: None)
    yield state
    for name in GPU_MODULES:
        del sys.modules[f"uie_ros.runtime.{name}"]


def test_new_sizes_need_no_build_and_memory_is_given_back(gpu):
    enhance = Enhancer(backend="tensorrt")
    frames = [frame(size=size) for size in [(64, 48), (2100, 40), (320, 200), (64, 48)]]
    results = [enhance(picture) for picture in frames]
    assert max(map(gap, results, map(Enhancer(backend="cpu"), frames))) <= 1
    assert gap(enhance.backend.runners["pass"].round_trip(frames[2]), frames[2]) == 0
    assert gpu.built == ["realtime", "apply_grid"]
    del enhance
    assert not gpu.cuda.host
    assert not gpu.cuda.device


def test_export_builds_all_that_the_pipeline_uses_once(gpu):
    assert all(path.is_file() for path in export_engines())
    Enhancer(backend="tensorrt")
    assert gpu.built == ["realtime", "sonar_fcn", "apply_grid"]


@pytest.mark.parametrize("change", ["gpu", "version", "stale", "cut off", "empty"])
def test_an_engine_that_no_longer_fits_is_rebuilt(gpu, change):
    (path,) = export_engines(["sonar_fcn"])
    if change == "gpu":
        gpu.cuda.gpu = b"Thor"
    elif change == "version":
        gpu.trt.__version__ = "11.0"
    elif change == "stale":
        gpu.driver = "580"
    else:
        path.write_bytes(path.read_bytes()[: -3 if change == "cut off" else 0])
    for _ in range(2):
        list(export_engines(["sonar_fcn"]))
    assert gpu.built == ["sonar_fcn"] * 2


def test_a_cache_that_cannot_be_written_does_not_stop_a_dive(gpu, tmp_path):
    shutil.rmtree(tmp_path)
    tmp_path.touch()
    assert Enhancer().backend.name == "tensorrt"


def test_the_calls_exist_in_nvidias_modules():
    trt = pytest.importorskip("tensorrt_rtx")
    owners = {
        "cudart": pytest.importorskip("cuda.bindings.runtime"),
        "trt": trt,
        "_context": trt.IExecutionContext,
        "_engine": trt.ICudaEngine,
        "_runtime": trt.Runtime,
    }
    folder = Path(runtime.__file__).parent
    source = "".join((folder / f"{name}.py").read_text() for name in GPU_MODULES)
    calls = re.findall(
        rf"\b({'|'.join(owners)})\.(\w+)", source + Path(engines.__file__).read_text()
    )
    assert len(calls) > 20
    assert [call for call in calls if not hasattr(owners[call[0]], call[1])] == []


def test_frames_flow_on_the_cpu_while_an_engine_builds(gpu, monkeypatch):
    monkeypatch.setattr(backends, "PATIENCE_S", 0.01)
    gpu.may_build.clear()
    enhance = Enhancer(wait=False)
    meanwhile = enhance(frame())
    assert (enhance.backend.name, gpu.built) == ("cpu", [])
    gpu.may_build.set()
    deadline = time.monotonic() + 60
    while enhance.backend.name != "tensorrt" and time.monotonic() < deadline:
        assert gap(enhance(frame()), meanwhile) <= 1
    assert set(enhance.backend.runners) == {"camera", "pass"}
    assert Enhancer(backend="tensorrt", wait=False).backend.name == "tensorrt"


def test_two_nodes_build_one_engine_once(gpu, monkeypatch):
    arrivals, flock = threading.Semaphore(0), fcntl.flock
    monkeypatch.setattr(fcntl, "flock", lambda *lock: arrivals.release() or flock(*lock))
    gpu.may_build.clear()
    with ThreadPoolExecutor() as pool:
        nodes = [pool.submit(Segmenter, backend="tensorrt") for _ in range(2)]
        have_met = all(arrivals.acquire(timeout=60) for _ in nodes)
        gpu.may_build.set()
    assert have_met
    assert [node.result().backend.name for node in nodes] == ["tensorrt"] * 2
    assert gpu.built == ["sonar_fcn"]


def test_a_full_disk_does_not_stop_a_dive(gpu, caplog):
    (path,) = export_engines(["sonar_fcn"])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    path.unlink()
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    try:
        segment = Segmenter()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (segment.backend.name, path.exists()) == ("tensorrt", False)
    assert "cannot keep the engine" in caplog.text


def test_the_doctor_spots_an_engine_of_another_tensorrt(gpu):
    list(export_engines(["sonar_fcn"]))
    assert list(doctor.stale_engines()) == []
    gpu.trt.__version__ = "11.0"
    assert [one.subject for one in doctor.stale_engines()] == ["engine of sonar_fcn"]
