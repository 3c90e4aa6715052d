import os
import subprocess
import sys

import pytest

MODULE = """
from kofn.runtime.kernels import kernel

@kernel
def double(x):
    return 2 * x

print(double(21))
"""


@pytest.fixture
def run_read_only(tmp_path):
    """A file where the cache folder should go blocks it, even for root."""
    (tmp_path / "installed.py").write_text(MODULE)
    (tmp_path / "__pycache__").touch()

    def run(home):
        environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
        environment.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, "-c", "import installed"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.stdout == "42\n", done.stderr
        return done.stderr

    return run


def test_a_read_only_install_compiles_once_with_a_notice(run_read_only, tmp_path):
    assert "Compiling" in run_read_only(tmp_path / "home")
    assert run_read_only(tmp_path / "home") == ""


def test_with_nowhere_to_write_kernels_still_run(run_read_only, tmp_path):
    assert "NUMBA_CACHE_DIR" in run_read_only(tmp_path / "installed.py")


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_cache_that_was_cut_short_is_made_again(run_read_only, tmp_path, damaged):
    run_read_only(tmp_path / "home")
    (path,) = (tmp_path / "home").rglob(damaged)
    os.truncate(path, path.stat().st_size // 2)
    assert "Compiling" in run_read_only(tmp_path / "home")
    assert run_read_only(tmp_path / "home") == ""


def test_on_a_full_disk_kernels_still_run_and_never_as_older_code(run_read_only, tmp_path):
    """The limit on a file's size lets the index through, and not the machine code."""
    module = tmp_path / "installed.py"
    module.write_text("\n\n" + MODULE.replace("2 * x", "21 + x"))
    run_read_only(tmp_path / "home")
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
    module.write_text(full + MODULE)
    for _ in range(2):
        assert "Compiling" in run_read_only(tmp_path / "home")
