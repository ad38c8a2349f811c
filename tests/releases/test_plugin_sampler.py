"""Intel's real plugin, over the simulator, gives each request of a batch its own treatment."""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from tests.support import releases
from tests.support.environments import environment, simulated, stock_plugin
from tests.support.forks import fork
from tests.support.mixed_batch import MIXED, STOP
from tests.support.model import real_model

OPTIONS = {
    "max_model_len": 256,
    "max_num_seqs": 8,
    "max_num_batched_tokens": 128,  # the longest prompt comes in two chunks
    "block_size": 32,  # a prompt is padded to a whole block, which a real model is slow to compute
    "num_gpu_blocks_override": 64,
    "enable_prefix_caching": False,
}
SERVER_START_SECONDS = 600


@cache
def installed(plugin_is_forged):
    vllm = releases.forged("0.26.0", "--plugin", stock_plugin())
    [companion] = vllm.parent.glob("vllm_gaudi-*.whl")
    return environment(vllm, companion if plugin_is_forged else stock_plugin())


def mixed_batch(env, *arguments, **variables):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "result.json")
        command = "-m", "tests.support.mixed_batch", real_model(), file, *arguments
        process = fork(env, *command, cwd=releases.ROOT, **variables)
        assert process.returncode == 0, process.stdout[-3000:] + process.stderr[-6000:]
        return json.loads(file.read_text())


@cache
def generated(*, forged, asynchronous, compiled, drafts=False):
    options = OPTIONS | {"async_scheduling": asynchronous, "enforce_eager": not compiled}
    if drafts:
        drafter = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 3}
        options["speculative_config"] = drafter
    return mixed_batch(
        installed(forged),
        *("engine", json.dumps(options)),
        VLLM_ENABLE_V1_MULTIPROCESSING="0",  # so that requests join at exact steps
    )


def mistreated(result):
    """The names of the requests that did not get what they asked for."""

    def is_right(name, tokens):
        settings = MIXED[name].settings
        if "min_tokens" in settings:
            return STOP in tokens and tokens.index(STOP) == settings["min_tokens"]
        if "logit_bias" in settings:
            return tokens == [*settings["logit_bias"]] * MIXED[name].length
        if "allowed_token_ids" in settings:
            return set(tokens) <= set(settings["allowed_token_ids"])
        return tokens == result["plain"][name]  # min_p=1 leaves only the greedy token

    assert {name: len(tokens) for name, tokens in result["plain"].items()} == {
        name: request.length for name, request in MIXED.items()
    }
    return {name for name in MIXED if not is_right(name, result["mixed"][name])}


@pytest.mark.parametrize(
    ("asynchronous", "compiled"),
    [(False, False), pytest.param(True, True, marks=pytest.mark.every_release)],
)
def test_each_request_gets_its_own_treatment(asynchronous, compiled):
    result = generated(forged=True, asynchronous=asynchronous, compiled=compiled)
    assert (result["async"], result["compiled"]) == (asynchronous, compiled)
    assert mistreated(result) == set(), result["mixed"]

    plain, mixed = result["grammar"]["plain"], result["grammar"]["mixed"]
    assert mixed["grammar"] != plain["grammar"]
    assert mixed["plain, late"] == plain["plain, late"]
    assert (mixed["biased"], mixed["biased, late"]) == ([1000] * 8, [2000] * 3)


def test_the_unmodified_plugin_fails():
    result = generated(forged=False, asynchronous=False, compiled=False)
    assert mistreated(result) >= {"biased", "biased, late", "min_tokens", "min_p"}


def test_a_plain_batch_runs_no_more_operators_than_before():
    stock = generated(forged=False, asynchronous=False, compiled=False)
    forged = generated(forged=True, asynchronous=False, compiled=False)
    assert "argmax" in dict(stock["plain operators"])
    assert dict(forged["plain operators"]).keys() == {"argmax", "int"}
    assert len(forged["plain operators"]) < len(stock["plain operators"])
    assert forged["plain"] == stock["plain"]


def test_draft_tokens_obey_too():
    result = generated(forged=True, asynchronous=False, compiled=False, drafts=True)
    plain, mixed = result["plain"]["plain"], result["mixed"]
    assert result["drafts"] > 0
    assert mixed["plain"] == plain
    assert mixed["allowed"] == [200] * 10
    assert mixed["min_tokens"][:2] == plain[:2]
    assert mixed["min_tokens"][2] != plain[2]
    assert mixed["min_tokens reached"] == plain[:4]


@contextmanager
def serving(env, log):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host, port = unused.getsockname()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items() if value]
    command = simulated("vllm", "serve", real_model(), f"--host={host}", f"--port={port}", *flags)
    command += ["--enforce-eager", "--no-enable-prefix-caching"]
    with log.open("w") as output:
        server = subprocess.Popen(
            command, env=env.variables(), cwd=env.root, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + SERVER_START_SECONDS
        while "Application startup complete" not in log.read_text():
            assert server.poll() is None, log.read_text()[-6000:]
            assert time.monotonic() < deadline, log.read_text()[-6000:]
            time.sleep(1)
        yield f"http://{host}:{port}/v1"
    finally:
        server.terminate()
        server.wait(60)


def test_the_same_through_the_server(tmp_path):
    env = installed(True)
    with serving(env, tmp_path / "server.log") as url:
        result = mixed_batch(env, "client", url, NO_PROXY="127.0.0.1")
    assert mistreated(result) == set(), result["mixed"]
