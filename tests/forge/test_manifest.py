import json

import pytest

from forge import ForgeError, Manifest, changed_files
from tests.support.toys import first_manifest
from tests.support.wheels import record_hash


def parse(keys):
    return Manifest.parse(json.dumps(keys).encode(), "a wheel")


def with_added_keys(value):
    if isinstance(value, dict):
        return {name: with_added_keys(inner) for name, inner in value.items()} | {"later": [{}]}
    return [with_added_keys(inner) for inner in value] if isinstance(value, list) else value


def test_a_manifest_of_the_first_release_is_read_whole():
    keys = first_manifest("vllm")
    written = parse(keys).as_dict()
    assert written["transforms"][0]["left"][0].pop("feature") == ""
    assert written == keys


def test_keys_may_be_added_at_any_level():
    assert parse(with_added_keys(first_manifest("vllm"))) == parse(first_manifest("vllm"))


@pytest.mark.parametrize("transforms", [None, [1], [{"id": "a"}], [{"id": ["a"]}]])
def test_a_damaged_manifest_is_refused(transforms):
    with pytest.raises(ForgeError, match="damaged"):
        parse(first_manifest("vllm") | {"transforms": transforms})


def test_changed_files_follow_each_rows_algorithm(tmp_path):
    rows = {
        "same": record_hash(b"text", "sha512"),
        "other": record_hash(b"other"),
        "unknown": "nonsense=abc",
        "unhashed": "",
    }
    for name in rows:
        (tmp_path / name).write_bytes(b"text")
    rows["missing"] = record_hash(b"text")
    info = tmp_path / "toy-1.dist-info"
    info.mkdir()
    (info / "RECORD").write_text("".join(f"{name},{hash},4\r\n" for name, hash in rows.items()))
    assert changed_files(info) == ["other", "unknown", "missing"]
