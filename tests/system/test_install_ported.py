"""`forge install` of a newer vLLM, on an image that has the one that the plugin was made for."""

from tests.support.carrying import CARRIED, OLDER, older_plugin, port_options
from tests.support.forging import attempt, install, restore
from tests.support.images import state_of
from tests.support.wheels import ONLY, assert_refused, make_wheel


def test_the_installed_and_then_the_kept_release_is_carried_from(bare, tmp_path):
    env = bare.add(make_wheel(tmp_path, OLDER, requires=[])).add(older_plugin(tmp_path))
    before = state_of(env.root)
    newer = make_wheel(tmp_path, version="0.35.0", requires=[])
    options = ("--source", newer, *ONLY, *port_options(tmp_path))

    for more in [(), (), ("--carry-from", env.root)]:
        install(env, *options, *more)
        assert b"SIZE = 2" in (env.purelib / CARRIED).read_bytes()
        assert not (env.purelib / "vllm/old").exists()
    assert_refused(attempt("install", env, *options, "--carry-from", newer), "holds vllm 0.35.0")
    restore(env)
    assert state_of(env.root) == before
