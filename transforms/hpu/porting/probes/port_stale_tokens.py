"""The plugin's scheduler delivers a token that was in flight at a preemption."""

from types import SimpleNamespace

from ...verify.probes import expect
from ...verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    from vllm import SamplingParams
    from vllm.v1.request import Request
    from vllm_gaudi.v1.core.sched.hpu_async_scheduler import HPUAsyncScheduler

    scheduler = object.__new__(HPUAsyncScheduler)
    vars(scheduler).update(max_model_len=99, kv_cache_manager=SimpleNamespace())
    request = Request("preempted", [1, 2], SamplingParams(), None)
    stray, _ = scheduler._update_request_with_output(request, [8], is_stale=False)
    expect(stray == [], "a token that nobody waits for is delivered")
    stale, _ = scheduler._update_request_with_output(request, [9], is_stale=True)
    expect(stale == list(request.output_token_ids) == [9], "a stale token is lost")
