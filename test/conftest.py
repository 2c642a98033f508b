import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from uie_ros import Enhancer, Segmenter
from uie_ros.nodes.dds import isolated_environment

PUBLIC_DATA = Path(
    os.environ.get("UIE_DATA") or Path(__file__).resolve().parents[2] / "shared/data"
)
# Where DDS's ports are clear of Linux's ephemeral ones, and apart from those that `uie demo` takes.
WORKER_DOMAINS = range(215, 232)
UIE = [sys.executable, "-B", "-c", "from uie_ros.cli.main import main; main()"]
WARM_UP = """
from uie_ros import Enhancer, Segmenter
from uie_ros.simulation.dive import waterfall
Enhancer(backend="cpu").warm_up()
segment = Segmenter(backend="cpu")
segment.warm_up()
segment(waterfall(pings=128, samples=200)[0])
"""

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--model", default="realtime", help="the camera bundle under test")
    parser.addoption("--sonar-model", default="sonar_fcn", help="the sonar bundle under test")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would every child that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    scratch = tempfile.TemporaryDirectory()
    config.add_cleanup(scratch.cleanup)
    environment = isolated_environment(os.environ, Path(scratch.name))
    os.environ.clear()
    os.environ.update(environment, XDG_CACHE_HOME=scratch.name)
    # Containers often set this, and each of hundreds of children would compile its libraries anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if worker := getattr(config, "workerinput", None):
        turn = os.getppid() + int(worker["workerid"].removeprefix("gw"))
        os.environ["ROS_DOMAIN_ID"] = str(WORKER_DOMAINS[turn % len(WORKER_DOMAINS)])
    elif config.getoption("numprocesses", None):
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        # The workers find the kernels in Numba's cache. A failure is left for the tests to name.
        subprocess.run([sys.executable, "-c", WARM_UP], capture_output=True)


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "failed"):
        for report in sorted(terminalreporter.getreports(outcome), key=lambda one: one.fspath):
            for name, value in report.user_properties:
                terminalreporter.write_line(f"{name}: {value:.4g}")


@pytest.fixture(scope="session")
def data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("UIE_DATA names no folder of the public data sets: see docs/data.md")
    return PUBLIC_DATA


@pytest.fixture
def figure(request):
    """Passes a measured value through, and lists it at the end of the run."""

    def record(name, value):
        request.node.user_properties.append((name, float(value)))
        return value

    return record


def has_gpu():
    """By NVIDIA's driver itself, so that no fault of the package can pass for a missing GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    devices = ctypes.c_int()
    error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(devices))
    return not error and devices.value > 0


@pytest.fixture(params=["cuda", "tensorrt"])
def gpu_backend(request):
    if not has_gpu():
        pytest.skip("this machine has no NVIDIA GPU")
    if request.param == "tensorrt" and not find_spec("tensorrt"):
        pytest.skip("the extra [tensorrt] is not installed")
    return request.param


@pytest.fixture
def enhance(request):
    return Enhancer(request.config.getoption("model"), "cpu")


@pytest.fixture
def segment(request):
    return Segmenter(model=request.config.getoption("sonar_model"), backend="cpu")


@pytest.fixture
def uie(tmp_path):
    def run(*words, wait=True, **options):
        command = [*UIE, *map(str, words)]
        options |= {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if wait:
            return subprocess.run(command, text=True, timeout=300, **options)
        return subprocess.Popen(command, text=True, **options)

    return run
