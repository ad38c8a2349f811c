"""The plugin's scheduler handles blocks that failed to load by vLLM's own code."""

from inspect import signature

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    from vllm.v1.core.sched.scheduler import Scheduler
    from vllm_gaudi.v1.core.sched.hpu_async_scheduler import HPUAsyncScheduler

    ours, theirs = (
        it._update_requests_with_invalid_blocks for it in (HPUAsyncScheduler, Scheduler)
    )
    expect(ours is theirs, f"the plugin has a copy{signature(ours)} of vLLM's{signature(theirs)}")
