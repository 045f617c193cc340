"""Damaged and foreign files, and saves that are cut short."""

import json
import os
import signal
import stat
import time
import zlib

import numpy as np
import pytest

import euclase

from .oracles import chain, market, output, python, same_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, links and signals")


@pytest.fixture
def model(method):
    return euclase.compress(market(14), max_kl=0.1, method=method, mean=np.ones(14), labels=list("abcdefghijklmn"))


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def loaded(model, data):
    """What unpickling gives for a file with these bytes."""
    return model.__reduce__()[0](bytes(data))


def split(data):
    start = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:start]), data[start:]


def joined(header, body):
    text = json.dumps(header, separators=(",", ":")).encode()
    return len(text).to_bytes(8, "little") + text + body


def repaired(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


def test_the_file_is_a_safetensors_container_with_a_checksum(model, path):
    data = path.read_bytes()
    header, body = split(data)
    assert repaired(data) == data
    assert json.loads(header["__metadata__"]["euclase"])["report"]["kl"] == model.report.kl
    assert np.array_equal(np.frombuffer(body[slice(*header["variances"]["data_offsets"])], "<f8"), model.diagonal())


def test_every_flipped_bit_is_reported_as_damage(model, path):
    data = bytearray(path.read_bytes())
    for bit in range(8 * len(data)):
        data[bit // 8] ^= 1 << bit % 8
        with pytest.raises(euclase.ModelFileError, match="damaged"):
            loaded(model, data)
        data[bit // 8] ^= 1 << bit % 8


def test_every_truncation_is_reported(path):
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(euclase.ModelFileError, match=r"model.*truncated"):
            euclase.load(path)


def test_damage_behind_a_good_checksum_is_refused_or_gives_a_valid_model(model, path):
    data, refused = path.read_bytes(), 0
    for at in range(len(data) - 4):
        for flip in (1, 0x40, 0xFF):
            try:
                other = loaded(model, repaired(data[:at] + bytes([data[at] ^ flip]) + data[at + 1 :]))
            except euclase.ModelFileError:
                refused += 1
            else:
                assert np.isfinite(other.logdet())
                assert other.mahalanobis(np.zeros(14)) >= 0
    assert refused > len(data)


def test_a_newer_version_asks_for_an_upgrade(path):
    path.write_bytes(repaired(path.read_bytes().replace(b'format\\":1', b'format\\":2')))
    with pytest.raises(euclase.ModelFileError, match=r"version 2.*upgrade"):
        euclase.load(path)


def test_other_files_are_told_apart(tmp_path):
    weights = joined({"weight": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}, bytes(8))
    (tmp_path / "weights").write_bytes(weights)
    np.save(tmp_path / "cov.npy", chain(3))
    with pytest.raises(euclase.ModelFileError, match=r"weights.*safetensors file, but not a euclase model"):
        euclase.load(tmp_path / "weights")
    with pytest.raises(euclase.ModelFileError, match=r"cov\.npy.*not a euclase model"):
        euclase.load(tmp_path / "cov.npy")


def test_a_missing_file_or_folder_is_named(model, tmp_path):
    for call in (euclase.load, model.save):
        with pytest.raises(FileNotFoundError, match="absent"):
            call(tmp_path / "absent" / "model")
        with pytest.raises(OSError, match=tmp_path.name):
            call(tmp_path)


@posix
def test_saving_follows_the_umask_and_links(model, tmp_path):
    (tmp_path / "target").write_text("old")
    (tmp_path / "link").symlink_to("target")
    before = os.umask(0o027)
    try:
        model.save(str(tmp_path / "link"))
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "target").stat().st_mode) == 0o640
    assert same_file(euclase.load(tmp_path / "target"), model)
    assert sorted(os.listdir(tmp_path)) == ["link", "target"]


@posix
def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    code = """
        import resource
        model = euclase.compress(np.eye(500), max_kl=1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            model.save(sys.argv[1])
        except OSError as error:
            print(error.filename)
    """
    assert output(code, tmp_path / "model") == str(tmp_path / "model")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_signal_while_saving_leaves_a_whole_file(tmp_path, stop):
    code = """
        model = euclase.compress(np.eye(2), max_kl=1, labels=["a" * 4_000_000, "b"])
        model.save(sys.argv[1])
        try:
            print(flush=True)
            while True:
                model.save(sys.argv[1])
        except KeyboardInterrupt:
            pass
    """
    with python(code, tmp_path / "model") as process:
        process.stdout.readline()
        time.sleep(0.03)
        process.send_signal(getattr(signal, stop))
    assert euclase.load(tmp_path / "model").labels[1] == "b"
    assert stop == "SIGKILL" or os.listdir(tmp_path) == ["model"]
