"""Corrupt files raise only InputError, and use bounded memory. FUZZ_CASES lengthens the run."""

import io
import os
import random
import struct
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pytest

from eitflow import InputError, read
from testing import device_files as files

CASE_COUNT = int(os.environ.get("FUZZ_CASES", "25"))
FRAMES = np.random.default_rng(0).uniform(0.001, 0.01, (4, 208)).round(5)
TOKENS = [
    *(b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\x01\0\x80\x7f", b"\0\0\xf0\x7f"),
    *(
        token.encode()
        for token in [
            "\n",
            ",",
            ";",
            '"',
            "[",
            "]",
            "#",
            ":",
            "-",
            "ERR",
            "nan",
            "inf",
            "1e999",
            "1e308",
            "²",
            "GMT+99",
        ]
    ),
    *(b"\t", b" ", b"9" * 5000),
]


def encode_rows(rows):
    return "\n".join(",".join(map(str, row)) for row in rows).encode()


def encode_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


SEED_FILES = {
    "draeger.eit": files.encode_draeger(FRAMES),
    "draeger.get": files.encode_draeger_get(FRAMES),
    "goe.get": files.encode_goe(FRAMES),
    "sheffield.raw": FRAMES.astype("<f4").tobytes(),
    "swisstom.eit": files.encode_swisstom(np.zeros((2, 1024))),
    "lq4.eit": files.encode_lq4(np.zeros((2, 1024))),
    "carefusion.eit": files.encode_carefusion(FRAMES),
    "sciospec.eit": files.encode_sciospec(FRAMES.reshape(-1, 16)[:16]),
    "manchester.txt": files.encode_manchester(FRAMES[0]),
    "openeit.txt": encode_rows(["magnitudes: 1", *frame[:191]] for frame in FRAMES),
    "array.npy": encode_npy(np.c_[range(4), FRAMES]),
    "dated.csv": encode_rows(
        [["Date", "Time", "a", "b", "c"]] + [["14.02.2025", "10:00:01 GMT+1", 1.5, 2, 3]] * 4
    ),
    "timed.csv": encode_rows(np.c_[np.arange(4) / 2, FRAMES]),
    "polar.csv": encode_rows([["n", "mag", "phase"], *np.c_[range(208), 1e3 * FRAMES[:2].T]]),
    "columns.csv": encode_rows(1 + FRAMES.T),
    "blocks.txt": b"\ns\n".join(encode_rows(frame.reshape(16, 13)) for frame in FRAMES[:2]),
    "lists.txt": "\n".join(map(str, FRAMES[:2])).encode(),
}


def mutate_content(content, generator):
    """Overwrite, insert, delete or truncate at a few offsets, mostly in the headers."""
    content = bytearray(content)
    for _ in range(generator.randint(1, 6)):
        limit = generator.choice([40, 500, 2600, len(content)])
        start, token = generator.randint(0, min(limit, len(content))), generator.choice(TOKENS)
        size = generator.choices([len(token), 0, 30, len(content)], [10, 4, 2, 1])[0]
        content[start : start + size] = token
    return bytes(content)


@pytest.fixture
def get_peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SEED_FILES)
def test_corrupt_file_raises_only_input_error(read_content, name, get_peak_bytes):
    assert not any(frame.fault for frame in read_content(SEED_FILES[name], name))
    generator = random.Random(name)
    for _ in range(CASE_COUNT):
        try:
            recording = read_content(mutate_content(SEED_FILES[name], generator), name)
        except InputError as error:
            messages = [str(error)]
        else:
            messages = [frame.fault or "" for frame in recording]
            assert len(messages) == recording.length
        assert not any("\n" in message or "Mustermann" in message for message in messages)
    assert get_peak_bytes() < 30e6


def write_mat_bomb(path):
    compressor = zlib.compressobj()
    block = compressor.compress(bytes(2**24)) + compressor.flush(zlib.Z_FULL_FLUSH)
    payload = block + 255 * (
        compressor.compress(bytes(2**24)) + compressor.flush(zlib.Z_FULL_FLUSH)
    )
    path.write_bytes(
        b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(payload)) + payload
    )


def write_hdf5_bomb(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("vv", (2_000_000, 208), "f8", chunks=True, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")


def write_npz_bomb(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("voltages.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": True, "shape": (2_000_000, 208)}
        np.lib.format.write_array_header_1_0(member, header)


@pytest.mark.parametrize(
    ("name", "write_file"),
    [("a.mat", write_mat_bomb), ("a.mat", write_hdf5_bomb), ("a.npz", write_npz_bomb)],
)
def test_file_that_expands_to_gigabytes_is_rejected(tmp_path, name, write_file, get_peak_bytes):
    write_file(tmp_path / name)
    with pytest.raises(InputError, match="decompresses to more than the limit of 256 MB"):
        read(tmp_path / name)
    assert get_peak_bytes() < 100e6
