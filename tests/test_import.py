import subprocess
import sys


def test_import_loads_no_heavy_library():
    script = "import sys, euclase, euclase.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "euclase._core" in loaded
    assert {"sklearn", "scipy.stats", "matplotlib", "dask", "distributed", "pandas"}.isdisjoint(loaded)
