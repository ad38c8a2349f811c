"""forge reads and writes zip members itself, so both ways are fuzzed."""

import io
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forge import ForgeError
from forge.packaging.archive import write_zip
from forge.sources.wheel import read_wheel
from forge.tree import File
from forge_transforms.hpu import TARGET
from tests.support.wheels import FILES, NATIVE

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
names = st.text("abé漢 ._-", min_size=1, max_size=12)


@settings(seeded, max_examples=60)
@given(st.dictionaries(names, st.tuples(st.binary(max_size=300), st.booleans(), st.booleans())))
def test_zipfile_reads_back_what_is_written(entries):
    files = {
        name: File.of(data, runs, File.of(data).deflated() if is_copied else None)
        for name, (data, runs, is_copied) in entries.items()
    }
    stream = io.BytesIO()
    write_zip(stream, files)
    archive = zipfile.ZipFile(stream)
    read = {
        i.filename: (archive.read(i), bool(i.external_attr >> 16 & 1)) for i in archive.filelist
    }
    assert read == {name: entry[:2] for name, entry in entries.items()}


@settings(seeded, max_examples=400)
@given(st.data())
def test_a_damaged_wheel_is_refused_or_read_rightly(wheel, data):
    original = wheel.read_bytes()
    damaged = bytearray(original)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(damaged) - 1))
        damaged[at : at + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    path = wheel.with_name("damaged.whl")
    path.write_bytes(damaged)
    _refused_or_right(path)


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_any_byte_of_the_directory_flipped(wheel, mask):
    original = wheel.read_bytes()
    path = wheel.with_name("damaged.whl")
    for at in range(original.index(b"PK\x01\x02"), len(original)):
        path.write_bytes(original[:at] + bytes([original[at] ^ mask]) + original[at + 1 :])
        _refused_or_right(path)


def _refused_or_right(path):
    try:
        tree = read_wheel(path, TARGET.distribution)
    except ForgeError:
        return
    files = {name: file.read() for name, file in tree.files.items()}
    assert files == {name: data for name, data in FILES.items() if name not in NATIVE}
