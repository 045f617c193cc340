import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import euclase
from euclase.cli import main

COMPRESS = "compress cov.npy --max-kl 0.01"


@pytest.fixture(autouse=True)
def X(tmp_path, monkeypatch):
    """Samples, saved with their covariance in a new working folder."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 20)) + rng.standard_normal((400, 1))
    np.save("X.npy", X)
    np.save("cov.npy", np.cov(X, rowvar=False))
    return X


@pytest.fixture
def succeed(capsys):
    def run(line):
        status, (out, err) = main(line.split()), capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    return run


@pytest.fixture
def fail(capsys, tmp_path):
    """Runs a command that must fail in one line, and leave every file as it was."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(line, status=1):
        before = files()
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        assert (out, files()) == ("", before)
        assert re.fullmatch("euclase: error: .+\n", err)
        return err

    return run


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--ratio 2", {"ratio": 2}),
        ("--max-bytes 1.5kB --method blocks --n-jobs 1", {"max_bytes": 1500, "method": "blocks"}),
        ("--max-kl 2 --method spectral --laplacian plain", {"max_kl": 2, "method": "spectral", "laplacian": "plain"}),
        ("--ratio 2 --shrinkage 0.1 --max-block 8", {"ratio": 2, "shrinkage": 0.1, "max_block": 8}),
        ("--ratio 2 --shrinkage auto --memory-limit 1GB --scratch-dir . --no-progress", {"ratio": 2}),
    ],
)
def test_compress_writes_what_python_would(succeed, tmp_path, flags, options):
    out, model = succeed(f"compress cov.npy -o model {flags}"), euclase.compress("cov.npy", **options)
    model.save("expected")
    assert (tmp_path / "model").read_bytes() == (tmp_path / "expected").read_bytes()
    assert out == f"{model}\n" == succeed("info model")


@pytest.mark.parametrize("name", ["X.npy", "X.npz"])
def test_samples_may_be_dense_or_sparse(succeed, X, name):
    sparse.save_npz("X.npz", sparse.csr_array(X))
    succeed(f"compress {name} --samples --max-kl 0.01 -o model")
    model = euclase.load("model")
    assert model.kl("cov.npy") <= 0.01
    np.testing.assert_allclose(model.mean, X.mean(axis=0))


def test_labels_groups_and_mean_come_from_files(succeed, tmp_path, X):
    labels = [f"{k:03}" for k in range(20)]
    (tmp_path / "labels").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(labels).encode())
    (tmp_path / "groups").write_text("a\n" * 11 + "a \n" + "b\n" * 8 + "\n")
    np.save("mean.npy", X[0])
    succeed(f"{COMPRESS} -o model --labels labels --groups groups --mean mean.npy")
    found, model = json.loads(succeed("info model --json")), euclase.load("model")
    assert (found["labels"], found["block_sizes"], found["variables"]) == (labels, [12, 8], 20)
    assert (found["kl"], found["nbytes"]) == (model.report.kl, os.path.getsize("model"))
    np.testing.assert_array_equal(model.mean, X[0])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_expand_writes_the_matrix(succeed, dtype):
    succeed(f"{COMPRESS} -o model")
    succeed(f"expand model -o out --dtype {dtype}")
    np.testing.assert_array_equal(np.load("out"), euclase.load("model").to_dense().astype(dtype), strict=True)
    assert os.stat("out").st_mode == os.stat("model").st_mode == os.stat("cov.npy").st_mode


@pytest.mark.parametrize("command", [COMPRESS, "expand model"])
def test_a_file_is_replaced_only_with_force(succeed, fail, tmp_path, command):
    succeed(f"{COMPRESS} -o model")
    (tmp_path / "old").write_text("old")
    assert "--force" in fail(f"{command} -o old")
    succeed(f"{command} -o old --force")
    assert os.path.getsize("old") > 3


def test_a_file_that_appears_during_the_work_is_kept(tmp_path, monkeypatch):
    model = euclase.compress("cov.npy", max_kl=0.01)
    monkeypatch.setattr(euclase, "compress", lambda *_, **__: (tmp_path / "model").write_text("theirs") and model)
    assert main(f"{COMPRESS} -o model".split()) == 1
    assert (tmp_path / "model").read_text() == "theirs"


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_replaced(succeed, fail, tmp_path, link):
    succeed(f"{COMPRESS} -o model")
    (tmp_path / "labels").write_text("\n".join(map(str, range(20))))
    for command, name in [(COMPRESS, "cov.npy"), (f"{COMPRESS} --labels labels", "labels"), ("expand model", "model")]:
        link(name, f"{name}.link")
        assert "also an input" in fail(f"{command} -o ./{name} --force")
        assert "also an input" in fail(f"{command} -o {name}.link --force")


def test_a_dangling_link_counts_as_a_file(fail):
    os.symlink("nowhere", "link")
    assert "--force" in fail(f"{COMPRESS} -o link")


def test_an_interrupt_leaves_the_old_file_whole(succeed, fail, monkeypatch):
    def interrupted(self, out, progress):
        out[0] = 1.0
        raise KeyboardInterrupt

    succeed(f"{COMPRESS} -o model")
    monkeypatch.setattr(euclase.CompressedCovariance, "to_dense", interrupted)
    assert "interrupted" in fail("expand model -o X.npy --force", status=130)


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("", 2, "required"),
        ("compress cov.npy -o model", 2, "--ratio --max-bytes --max-kl"),
        (f"{COMPRESS} -o model --ratio 2", 2, "not allowed"),
        (f"{COMPRESS} -o model --samples --mean X.npy", 2, "not allowed"),
        (f"{COMPRESS} -o model --shrinkage much", 2, "--shrinkage"),
        (f"{COMPRESS} -o model --labels X.npy", 1, "UTF-8"),
        (f"{COMPRESS} -o missing/model", 1, "folder"),
        (f"{COMPRESS} -o . --force", 1, "regular file"),
        ("compress max_kl.npy -o model --ratio 2", 1, "'max_kl.npy'"),
        ("compress X.npy -o model --ratio 2", 1, "For samples, use --samples"),
        ("compress cov.npy -o X.npy --force --ratio 1e6", 1, "--max-kl"),
        ("info cov.npy", 1, "not a euclase model"),
        ("expand missing -o out", 1, "missing"),
    ],
)
def test_an_error_is_one_line(fail, line, status, text):
    assert text in fail(line, status)


def test_other_files_get_a_way_to_convert_them(fail, tmp_path, X):
    np.savetxt("X.csv", X, delimiter=",")
    np.savez("dense.npz", X=X)
    np.savez("bad.npz", format="csr", shape=(2, 2), data=[1.0], indices=[10**6], indptr=[0, 1, 1])
    np.save("objects.npy", X.astype(object))
    (tmp_path / "empty").touch()
    for name in ("X.npy", "dense.npz"):
        (tmp_path / f"cut-{name}").write_bytes((tmp_path / name).read_bytes()[:1000])
    for name in ("dense.npz", "bad.npz", "objects.npy", "empty", "cut-X.npy", "cut-dense.npz"):
        assert "numpy.save(" in fail(f"compress {name} --samples --ratio 2 -o model")
    assert "numpy.loadtxt(path, delimiter=',')" in fail("compress X.csv --samples --ratio 2 -o model")


def test_a_warning_is_one_line(capsys, X):
    np.save("cov.npy", np.cov(X[:5], rowvar=False))
    assert main(f"{COMPRESS} -o model".split()) == 0
    assert re.fullmatch("euclase: warning: .*singular.*--shrinkage.*\n", capsys.readouterr().err)


def test_labels_and_paths_stay_text(succeed, fail, tmp_path):
    labels = ["\x1b[2J\x07\x9b\u202e", *map(str, range(19))]
    (tmp_path / "labels").write_text("\n".join(labels), encoding="utf-8")
    succeed(f"{COMPRESS} -o model --labels labels")
    np.save("cov.npy", np.full((20, 20), np.nan))
    texts = [succeed("info model"), fail(f"{COMPRESS} -o other --labels labels"), fail("info \x1b[2J")]
    for text in [*texts, succeed("info model --json"), fail("demo \x1b[2J", status=2)]:
        assert "[2J" in text
        assert text.replace("\n", "").isprintable()


def test_the_demo_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "euclase", "demo"], capture_output=True, text=True, check=True)
    blocks, lattice = map(float, re.findall(r"loses (\S+) nats", done.stdout))
    error, spread = map(float, re.search(r"error (\S+), .* by (\S+)", done.stdout).groups())
    assert (lattice < blocks, error < spread / 3, done.stderr) == (True, True, "")
