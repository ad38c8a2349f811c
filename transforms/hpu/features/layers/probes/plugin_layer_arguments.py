"""A model is refused if it gives a layer something that the plugin would ignore."""

from unittest import mock

from ....verify.probes import expect
from ....verify.probes._support import inspect_models_here
from ....verify.probes._tiny import tiny_engine


def probe() -> None:
    from vllm.model_executor.models import qwen3

    inspect_models_here()
    plain = qwen3.Attention
    with mock.patch.object(qwen3, "Attention", lambda *a, **k: plain(*a, **k, unheard_of=2)):
        try:
            tiny_engine("qwen3")
        except Exception as error:
            said = str(error)
        else:
            said = "nothing"
    is_refused = "not supported on Gaudi" in said and "unheard_of" in said
    expect(is_refused, f"of an argument that its attention does not know, the plugin says {said}")
