import subprocess
import sys

import pytest

UIE = [sys.executable, "-c", "from uie_ros.cli.main import main; main()"]


@pytest.fixture
def uie(tmp_path):
    def run(*words, wait=True, **options):
        command = [*UIE, *map(str, words)]
        options |= {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if wait:
            return subprocess.run(command, text=True, timeout=300, **options)
        return subprocess.Popen(command, text=True, **options)

    return run
