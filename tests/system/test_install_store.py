"""`.vllm-forge/`: what it keeps is checked and durable, and what others put there stays."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from forge.installing import install as installing
from forge.installing.snapshot import Snapshot
from tests.support.forging import STORE, VLLM, attempt, install, restore
from tests.support.images import state_of
from tests.support.wheels import SITE, assert_refused, write_files

each_format = pytest.mark.parametrize("is_old", [False, True], ids=["digests", "0.2.0"])


def installed(env, is_old=False):
    """The store. forge 0.2.0 wrote the same, without two keys."""
    install(env)
    store = env.purelib / STORE
    if is_old:
        state = json.loads((store / "state.json").read_text())
        del state["made"]
        for slot in state["slots"].values():
            del slot["digests"]
        (store / "state.json").write_text(json.dumps(state))
    return store


def assert_both_refuse(env, *words):
    damaged = state_of(env.root)
    for command in ("restore", "install"):
        assert_refused(attempt(command, env), *words)
    assert state_of(env.root) == damaged


def keeping_its_time(path, data):
    status = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@each_format
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (SITE, lambda path: keeping_its_time(path, b"")),
        (SITE, lambda path: path.write_bytes(b"# other\n")),
        ("vllm/cli.py", lambda path: keeping_its_time(path, path.read_bytes().upper())),
        ("bin/vllm", lambda path: path.write_bytes(b"")),
        ("vllm-0.26.0.dist-info/RECORD", lambda path: path.write_bytes(b"")),
        ("vllm/cli.py", Path.unlink),
    ],
    ids=["emptied", "overwritten", "silently changed", "a script", "the record", "deleted"],
)
def test_a_damaged_original_is_refused_by_name(env, is_old, name, damage):
    damage(next(installed(env, is_old).glob(f"vllm-*/**/{name}")))
    assert_both_refuse(env, name)


@each_format
@pytest.mark.parametrize(
    ("lost", "words"), [("vllm-*/**/_C.abi3.so", "Files are missing"), ("state.json", "damaged")]
)
def test_a_lost_file_is_refused(env, is_old, lost, words):
    next(installed(env, is_old).glob(lost)).unlink()
    assert_both_refuse(env, words)


@each_format
def test_edits_from_before_the_install_are_no_damage(env, is_old):
    write_files(env.purelib, {it: VLLM[it] + b"# Mine.\n" for it in (SITE, "vllm/cli.py")})
    (env.scripts / "vllm").write_text("#!/bin/sh\n")
    before = state_of(env.root)
    installed(env, is_old)
    restore(env)
    assert state_of(env.root) == before


def test_bytecode_may_be_deleted_from_the_store(env):
    env.eval("import vllm.cli")
    for folder in [*installed(env).rglob("__pycache__")]:
        shutil.rmtree(folder)
    restore(env)
    assert (env.purelib / SITE).read_bytes() == VLLM[SITE]


@each_format
def test_somebodys_own_files_stay_and_are_named(env, is_old):
    store = installed(env, is_old)
    own = {"notes.txt": b"mine", "backup-20260101/weights": b"mine too"}
    write_files(store, own)
    said = restore(env).stderr
    assert all(name.partition("/")[0] in said for name in own)
    install(env)
    restore(env)
    assert {name: (store / name).read_bytes() for name in own} == own
    assert {it.name for it in store.iterdir()} == {"notes.txt", "backup-20260101", "state.json"}


def test_a_file_among_the_originals_is_neither_deleted_nor_installed(env):
    next(installed(env).glob("vllm-*/**/cli.py")).with_name("mine.py").write_text("")
    assert_both_refuse(env, "mine.py", "Move them away")


def test_an_edited_script_gets_a_warning(env):
    assert "Edited" not in install(env, "--dry-run").stderr
    (env.scripts / "vllm").write_text("#!/bin/sh\n")
    assert f"Edited since it was installed: {env.scripts / 'vllm'}" in install(env).stderr


def test_without_the_store_both_commands_say_that_no_stock_copy_is_kept(env):
    shutil.rmtree(installed(env))
    for said in install(env).stderr, restore(env).stderr:
        assert "No stock copy of vllm is kept" in said
        assert "reinstall the stock vllm 0.26.0" in said


def test_a_full_disk_is_named(env, monkeypatch):
    def write(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(installing, "write_zip", write)
    assert_refused(attempt("install", env), "No space left", str(env.purelib / STORE))


@pytest.mark.parametrize("command", [install, restore])
def test_all_is_on_the_disk_before_its_other_copy_goes(env, monkeypatch, command):
    store, flushed, seen = env.purelib / STORE, set(), []
    if command is restore:
        install(env)
    fsync, remove, rmtree = os.fsync, Snapshot.remove, shutil.rmtree

    def is_durable(path):
        return {path.stat().st_ino, path.parent.stat().st_ino} <= flushed

    def removing(snapshot, *args, **kwargs):
        copies = map(snapshot.copy_of, snapshot.files())
        assert all(map(is_durable, [store / "journal.json", store, snapshot.root, *copies]))
        seen.append("replaced")
        remove(snapshot, *args, **kwargs)

    def deleting(folder, **options):
        if Path(folder).parent == store:
            assert is_durable(env.purelib / SITE)
            seen.append("tidied")
        rmtree(folder, **options)

    monkeypatch.setattr(os, "fsync", lambda it: (fsync(it), flushed.add(os.fstat(it).st_ino)))
    monkeypatch.setattr(Snapshot, "remove", removing)
    monkeypatch.setattr(shutil, "rmtree", deleting)
    command(env)
    assert {*seen} == {"replaced", "tidied"}
