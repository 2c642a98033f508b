import subprocess
import sys

import pytest

# Under a limit on file size, Python before 3.13 would leave its byte-code cut off.
UIE = [sys.executable, "-B", "-c", "from uie_ros.cli.main import main; main()"]


@pytest.fixture
def uie(tmp_path):
    def run(*words, wait=True, **options):
        command = [*UIE, *map(str, words)]
        options |= {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if wait:
            return subprocess.run(command, text=True, timeout=300, **options)
        return subprocess.Popen(command, text=True, **options)

    return run
