"""A grammar's end token stops its request, whatever min_tokens and ignore_eos say."""

from types import SimpleNamespace
from unittest import mock

from . import expect

END = 2


def probe() -> None:
    from vllm import SamplingParams
    from vllm.v1.core.sched.utils import check_stop

    params = SamplingParams(min_tokens=3, ignore_eos=True)
    params.update_from_generation_config({}, END)
    request = mock.Mock(
        sampling_params=params,
        pooling_params=None,
        structured_output_request=SimpleNamespace(reasoning_ended=None),
        output_token_ids=[7, END],
        **dict.fromkeys(("num_tokens", "num_output_tokens"), 2),
        max_tokens=9,
    )
    expect(check_stop(request, 99), "a request goes on after its grammar has ended")
