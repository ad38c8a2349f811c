import importlib
import sys
from types import SimpleNamespace as Object

import numpy as np
import pytest
import torch

from forge import Status
from forge_transforms.hpu.features.decoding.plugin_decode_step import DEFRAGMENTER, TRANSFORM
from forge_transforms.hpu.features.decoding.runtime.blocks import resolved
from forge_transforms.hpu.features.drafts.plugin_drafts import TRANSFORM as DRAFTS
from forge_transforms.hpu.features.windows.runtime.bounds import hidden
from forge_transforms.hpu.recipes import BATCH, RUNNER
from forge_transforms.hpu.rules.decodes import BUILDS_ON, ID
from tests.support.porting import EARLIER, port
from tests.support.toy_outline import FILES
from tests.support.toy_plugin import runner_with
from tests.support.trees import tidy

pytestmark = pytest.mark.usefixtures("all_code_is_known")
BLOCK, PAD = 4, 20
TABLE = torch.tensor([[5, 6, 7], [1, 2, 3]], dtype=torch.int32)
OUTLINE = {
    RUNNER.path: """
        import torch
        import torch.nn.functional as F


        class AsyncHPUModelRunnerOutput: ...


        class DecodeInputData:
            spec_decode_metadata: object = None


        class HPUModelRunner:
            def __init__(self):
                self.input_ids_cpu = torch.zeros(1)
                self.positions_np = None
                self.arange_np = None
                self.input_ids_hpu = None
                self.async_output_copy_stream = None
                self.is_ready = True

            def _update_states(self, changed):
                if changed:
                    self.input_batch.refresh_sampling_metadata()

            def _prepare_inputs(self, scheduler_output, num_prefills, num_decodes): ...

            def _create_decode_input_data(self):
                return self.get_habana_paged_attn_buffers()

            def get_habana_paged_attn_buffers(self): ...

            def sample_tokens(self, work, decodes, some, others, answer):
                if not self.vllm_config.speculative_config:
                    ensure_multi_token_decodes_last(self.input_batch, work.num_scheduled_tokens)
                drafts = decodes.spec_decode_metadata
                if drafts is None:
                    some.append(1)
                else:
                    others.append(1)
                if some or others:
                    tokens = torch.cat(some + others)
                else:
                    tokens = torch.empty((0, 1))
                if self.use_async_scheduling:
                    self.input_batch.prev_sampled_token_ids = tokens
                else:
                    self.wait()
                for name in self.input_batch.req_ids[:2]:
                    self.input_batch.num_tokens[name] += 1
                return AsyncHPUModelRunnerOutput(model_runner_output=answer, tokens=tokens)
    """,
    BATCH.path: """
        class InputBatch:
            def __init__(self):
                self.prev_sampled_token_ids = None
                self.prev_sampled_token_ids_invalid_indices = None
                self.prev_req_id_to_index = None
                self.req_type = {}
    """,
    DEFRAGMENTER.path: """
        class OnlineDefragmenter:
            enabled = True

            def __init__(self):
                self.fwd_mapping_table = []

            def update_mapping(self, old, new):
                self.fwd_mapping_table[old] = new
    """,
}


def run(transform=TRANSFORM, files=OUTLINE, without=""):
    plugin = {path: tidy(code) for path, code in (FILES | files).items()}
    return port(transform, plugin, EARLIER, {ID, *BUILDS_ON} - {without})


def test_intels_lists_and_its_own_answer_are_deleted():
    outcome, texts = run()
    assert outcome.status is Status.APPLIED, outcome.drift
    assert texts.keys() <= {*TRANSFORM.files}
    text = texts[RUNNER.path]
    assert "return self._answer_later(answer)" in text
    assert "if not decodes.has_drafts:" in text
    for gone in "paged_attn_buffers", "AsyncHPU", "prev_sampled", "input_ids", "spec_decode":
        assert gone not in text


@pytest.mark.parametrize("skipped", [ID, "plugin-images"])
def test_without_it_or_what_it_builds_on_intels_code_is_mended_in_place(skipped):
    assert run(without=skipped)[0].status is Status.NOT_NEEDED
    assert "_blocks_seen" in run(DRAFTS, {}, skipped)[1][RUNNER.path]
    assert "_blocks_seen" not in run(DRAFTS, {})[1][RUNNER.path]


def test_blocks_follow_each_move_of_the_defragmenter():
    exec(run()[1][DEFRAGMENTER.path], defined := {})
    it, blocks = defined["OnlineDefragmenter"](), np.array([0, 2, 3, 9])
    assert resolved(blocks, it).tolist() == [0, 2, 3, 9]
    it.fwd_mapping_table += range(4)
    it.update_mapping(3, 1)
    assert resolved(blocks, it).tolist() == [0, 2, 1, 9]


@pytest.fixture
def runner(monkeypatch):
    """Its buckets have one row and one block more than is asked for."""
    metadata = Object(HPUAttentionMetadataV1=Object(make_decode_metadata=Object))
    modules = {
        "habana_frameworks": Object(torch=None),
        "habana_frameworks.torch": Object(),
        "vllm.v1.outputs": Object(AsyncModelRunnerOutput=object),
        "vllm_gaudi.extension.ops": Object(LoraMask=None),
        "vllm_gaudi.v1.attention.backends.hpu_attn": metadata,
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    inputs = importlib.import_module("forge_transforms.hpu.features.decoding.runtime.inputs")
    off = "use_contiguous_pa", "interleaved_sliding_window", "model_has_chunked_attention"
    return runner_with(
        inputs.DecodeInputs,
        **dict.fromkeys([*off, "uses_mrope", "num_mamba_like_layers"], False),
        device=torch.device("cpu"),
        attn_block_size=BLOCK,
        _PAD_BLOCK_ID=PAD,
        get_dp_padding=lambda size: 0,
        bucketing_manager=Object(find_decode_bucket=lambda rows, blocks: (rows + 1, 1, blocks + 1)),
        input_batch=Object(req_ids=["a", "b"], token_ids_cpu=np.arange(24).reshape(2, 12)),
    )


def inputs_of(runner, counts, computed):
    drafts = {id: [0] * (count - 1) for id, count in zip("ab", counts, strict=True) if count > 1}
    step = Object(scheduled_spec_decode_tokens=drafts)
    return Object(**runner._decode_inputs(counts, np.array(computed), TABLE, step))


def slots_seen(metadata, kind, row):
    blocks, rows, usage = (getattr(metadata, f"{kind}_{it}") for it in ("list", "groups", "usage"))
    seen = ~hidden(torch.arange(BLOCK)[None], usage) & (rows == row)[:, None]
    return sorted((blocks[:, None] * BLOCK + torch.arange(BLOCK))[seen].tolist())


@pytest.mark.parametrize("is_contiguous", [False, True])
@pytest.mark.parametrize("window", [1, 3, 4, 5, 20])
@pytest.mark.parametrize("computed", [[0, 11], [3, 4], [8, 7]])
def test_each_row_sees_its_context_window_and_chunk(runner, computed, window, is_contiguous):
    runner.interleaved_sliding_window = runner.model_has_chunked_attention = True
    runner.sliding_window, runner.use_contiguous_pa = window, is_contiguous
    runner.vllm_config = Object(model_config=Object(hf_text_config=Object(attention_chunk_size=8)))
    metadata = inputs_of(runner, [1, 1], computed).attn_metadata
    for row, last in enumerate(computed):
        slots = [int(TABLE[row, at // BLOCK]) * BLOCK + at % BLOCK for at in range(last + 1)]
        assert metadata.slot_mapping[row] == slots[-1]
        assert slots_seen(metadata, "block", row) == slots
        assert slots_seen(metadata, "window_block", row) == slots[-window:]
        assert slots_seen(metadata, "chunked_block", row) == slots[last // 8 * 8 :]
    if is_contiguous:
        used = (metadata.block_groups >= 0).nonzero().flatten()
        assert metadata.block_list[used].tolist() == used.tolist()


def test_a_draft_sees_the_block_that_it_starts_and_padding_writes_to_no_request(runner):
    inputs = inputs_of(runner, [2, 3], [7, 0])
    assert inputs.position_ids.flatten().tolist() == [7, 8, 0, 0, 1, 2, 0]
    assert inputs.token_ids.flatten()[[0, 1, 3, 4, 5]].tolist() == [7, 8, 12, 13, 14]
    metadata = inputs.attn_metadata
    assert (metadata.slot_mapping.flatten() // BLOCK).tolist() == [6, 7, PAD, 1, 1, 1, PAD]
    assert slots_seen(metadata, "block", 1) == [*range(20, 29)]
    assert (inputs.has_drafts, inputs.logits_indices.tolist()) == (True, [*range(7)])


@pytest.mark.parametrize(
    ("before", "wanted"),
    [
        ([], [3, 16]),
        ([(["a", "b"], [50, 51, 0])], [50, 51]),
        ([(["a", "b"], [50, 51])], [50, 51]),
        ([(["a"], [50]), (["c", "b"], [52, 51, 0])], [50, 51]),
        ([([None], [50]), (["b"], [51, 0])], [3, 51]),
    ],
    ids=["none", "steady", "another bucket", "a prompt has ended", "one has waited"],
)
def test_a_token_comes_from_the_step_before_or_else_from_the_host(runner, before, wanted):
    runner._in_flight = [
        Object(ids=ids, drawn=Object(tokens=torch.tensor(tokens).int())) for ids, tokens in before
    ]
    tokens = inputs_of(runner, [1, 1], [3, 4]).token_ids
    assert (tokens.shape, tokens.flatten()[:2].tolist()) == ((3, 1), wanted)
