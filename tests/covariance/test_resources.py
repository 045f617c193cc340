"""Memory limits, scratch files, Ctrl-C, threads and forks."""

import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import euclase

from .oracles import chain, draws, market, output, python, same_file

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and uses POSIX limits and signals")


def least_limit(call):
    """Follows the amount that a refusal asks for, which must then be enough."""
    with pytest.raises(euclase.LimitError, match="memory_limit is 1000 bytes") as refusal:
        call(1000)
    return int(re.search(r"needs at least (\d+)", str(refusal.value))[1])


def test_the_least_memory_gives_the_same_file(method, tmp_path):
    cov = market(700)

    def compress(limit):
        return euclase.compress(cov, ratio=100, method=method, memory_limit=limit, scratch_dir=tmp_path)

    limit = least_limit(compress)
    assert limit < cov.nbytes
    assert same_file(compress(limit), compress(None))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("convert", [np.array, np.int32, sparse.csr_array])
@pytest.mark.parametrize("n", [40, 320])
def test_samples_out_of_core_give_the_same_loss(convert, n, tmp_path):
    X = convert(np.round(draws(n, 600)))

    def compress(limit):
        return euclase.compress_samples(X, ratio=60, memory_limit=limit, scratch_dir=tmp_path).report

    assert compress(least_limit(compress)).kl == pytest.approx(compress(None).kl)


def test_kl_out_of_core(tmp_path):
    np.save(tmp_path / "cov.npy", market(700).astype(">f8"))
    model = euclase.compress(market(700), ratio=100)
    assert model.kl(tmp_path / "cov.npy", memory_limit="1MB", scratch_dir=tmp_path) == pytest.approx(model.report.kl)
    assert os.listdir(tmp_path) == ["cov.npy"]


@linux
def test_offsets_past_32_bits(tmp_path):
    # The file is nearly all holes, which take no room.
    wide = np.memmap(tmp_path / "wide", np.float32, "w+", shape=(40, 2**27))
    wide[:, :40] = market(40)
    for compress in (euclase.compress, euclase.compress_samples):
        model = compress(wide[:, :40], max_kl=0.01)
        assert same_file(model, compress(np.array(wide[:, :40]), max_kl=0.01))
    assert np.array_equal(model.to_dense(out=wide[:, -40:]), np.float32(model.to_dense()))
    (tmp_path / "wide").unlink()


def test_too_little_disk_is_refused_with_the_amount(method, tmp_path):
    p = 1_500_000
    cov = sparse.diags_array([0.4, 1, 0.4], offsets=[-1, 0, 1], shape=(p, p))
    with pytest.raises(euclase.LimitError, match=r"scratch_dir has \d+ bytes free, and this needs \d{13,}.*max_block"):
        euclase.compress(cov, max_bytes="20MB", method=method, memory_limit="1TB", scratch_dir=tmp_path)


def test_an_error_leaves_no_scratch_file(tmp_path):
    cov = chain(900)
    cov[0, 899] = cov[899, 0] = 1.5
    with pytest.raises(euclase.NotPositiveDefiniteError):
        euclase.compress(cov, ratio=100, memory_limit="3.5MB", scratch_dir=tmp_path)
    assert not os.listdir(tmp_path)


@linux
def test_a_disk_that_fills_is_an_error(tmp_path):
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        for dtype in (float, int):
            try:
                euclase.compress(np.eye(900, dtype=dtype) + 1, ratio=100, memory_limit="3.5MB", scratch_dir=sys.argv[1])
            except euclase.LimitError:
                print("refused")
    """
    assert output(code, tmp_path).split() == ["refused"] * 2
    assert not os.listdir(tmp_path)


@linux
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_signal_stops_the_work_and_leaves_no_scratch_file(method, stop, tmp_path):
    code = """
        line = 0.99 ** np.abs(np.arange(-7999, 8000)) / 2 + 0.1
        cov = np.lib.stride_tricks.sliding_window_view(line, 8000)[::-1]
        try:
            euclase.compress(cov, ratio=500, method=sys.argv[2], memory_limit="60MB", scratch_dir=sys.argv[1], n_jobs=2)
        except KeyboardInterrupt:
            print(sys.argv[1] in open("/proc/self/maps").read(), time.process_time())
    """
    with python(code, tmp_path, method) as process:
        folder = Path("/proc", str(process.pid))
        while process.poll() is None and str(tmp_path) not in (folder / "maps").read_text():
            time.sleep(0.01)
        time.sleep(0.3)
        before = sum(map(int, (folder / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
        process.send_signal(getattr(signal, stop))
        printed = process.stdout.read().split()
    assert not os.listdir(tmp_path)
    if stop == "SIGINT":
        assert printed[0] == "False"
        # Processor time does not depend on the machine's load: this is a second on each of two threads.
        assert float(printed[1]) - before < 2


def test_threads_get_the_serial_result(method):
    cov, x = market(270), draws(200, 270)

    def work(model):
        model = model or euclase.compress(cov, ratio=30, method=method)
        return model.logpdf(x).tobytes() + model.solve(x.T).tobytes()

    shared = euclase.compress(cov, ratio=30, method=method, n_jobs=1)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, [shared, shared, shared, None] * 4)) == {work(shared)}


@linux
def test_a_forked_child_gets_the_same_result():
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        work = lambda: euclase.compress(np.eye(600) + 1, ratio=50, n_jobs=2).to_dense()
        expected = work()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if np.array_equal(work(), expected) else 1)
        print(os.wait()[1])
    """
    assert output(code) == "0"
