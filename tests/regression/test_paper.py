import subprocess
import sys
from pathlib import Path


def test_the_quick_run_of_the_papers_experiments(data, tmp_path):
    command = [sys.executable, Path(__file__).resolve().parents[2] / "benches" / "paper", "--quick"]
    printed = subprocess.check_output([*command, "--data", data / "regression", "--images", tmp_path], text=True)
    rows = {cells[0]: cells[1:] for line in printed.splitlines() if (cells := line.strip("| ").split(" | "))}
    assert {"5", "10", "CASP", "Concrete", "Parkinson's motor", "Parkinson's total", "200"} <= rows.keys()
    assert "nan" not in printed
    assert len(list(tmp_path.glob("paper-*.png"))) == 4
    # The paper's claims: crystallization beats a fixed kernel, and its neighbours are centred on the query.
    assert float(rows["Concrete"][5]) > 0
    crystal, nearest = (float(rows[method][1].split(", ")[-1]) for method in ("crystal", "k-NN"))
    assert crystal < nearest
