import os
import subprocess
import sys

import pytest

from uie_ros.kernels import kernel

PROGRAM = """
import resource, sys
from uie_ros.kernels import kernel
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), resource.RLIM_INFINITY))
doubled = kernel()(lambda number: 2 * number)
print(doubled(21), sum(doubled.stats.cache_hits.values()))
"""


@pytest.mark.parametrize("fault", ["full", "*.nbi", "*.nbc"])
def test_a_full_or_damaged_cache_costs_only_a_compile(tmp_path, fault):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(room=2**30):
        command = [sys.executable, "-B", str(tmp_path / "program.py"), str(room)]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run(10 if fault == "full" else 2**30) == ["42", "0"]
    for path in tmp_path.rglob(fault):
        path.write_bytes(b"")
    assert [run(), run()] == [["42", "0"], ["42", "1"]]


def test_a_cached_kernel_loads_without_numbas_compiler():
    program = "import sys, uie_ros; uie_ros.Enhancer().warm_up(); print(*sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)]
    assert "numba.np.linalg" not in runs[1].split()


def doubled(number):
    return 2 * number


def test_numba_still_has_the_private_parts_of_its_cache():
    assert kernel()(doubled)._cache.load_overload.__module__ == "uie_ros.kernels"


def test_without_those_parts_a_kernel_keeps_the_plain_cache(monkeypatch):
    with monkeypatch.context() as later_numba:
        later_numba.delattr("numba.core.caching.Cache._load_overload")
        compiled = kernel()(doubled)
    assert compiled._cache.load_overload.__module__ == "numba.core.caching"
    assert compiled.stats.cache_path
    assert compiled(21) == 42
