import threadpoolctl

from euclase import _core


def test_threadpoolctl_limits_our_threads():
    before = _core.threads()
    with threadpoolctl.threadpool_limits(1):
        assert _core.threads() == 1
    assert _core.threads() == before


def test_omp_num_threads_is_read_at_each_call(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert _core.threads() == 1
    assert _core.threads(2) == 2
