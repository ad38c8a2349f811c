from types import SimpleNamespace as Object

import pytest
import torch

from forge import Status
from forge_transforms.hpu.features.images.plugin_images import TRANSFORM
from forge_transforms.hpu.features.images.runtime import whole_images
from forge_transforms.hpu.features.images.runtime.media import Media
from forge_transforms.hpu.features.images.runtime.positions import Axes
from tests.support.toy_plugin import assert_drifts, forged, on_an_older_tag, runner_with

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_an_older_tag_keeps_its_own_code():
    assert on_an_older_tag(TRANSFORM) is Status.NOT_NEEDED


def test_a_pass_is_embedded_after_its_adapters_are_set():
    text = forged(TRANSFORM)
    assert text.index("_configure_lora(chunk") < text.index("_embedded(work, ids, chunk, True")
    assert "warmup_mode=False, inputs_embeds=embedded" in text


def test_a_runner_that_embeds_otherwise_is_drift():
    assert_drifts(TRANSFORM, "= self._get_model_mm_inputs", "= embed", "_get_model_mm_inputs")


@pytest.mark.parametrize(
    ("computed", "count", "parts"),
    [(0, 4, []), (0, 6, [(4, 0, 2)]), (6, 8, [(-2, 2, 5)]), (9, 3, [])],
    ids=["before", "its start", "its end", "after"],
)
def test_a_pass_holds_a_part_of_an_image(computed, count, parts):
    image = Object(mm_position=Object(offset=4, length=5))
    request = Object(mm_features=[image], num_computed_tokens=computed)
    runner, step = (
        runner_with(Media, requests={"a": request}),
        Object(num_scheduled_tokens={"a": count}),
    )
    found = runner._parts(step, ["a"], torch.zeros(1, 8), True)
    assert [(first, held.start, held.stop) for _, first, held in found] == parts


def test_only_the_tokens_of_one_image_see_ahead():
    bias = whole_images._opened(None, torch.tensor([[0, 1, 1, 2, 2]]), 5, torch.float32)
    assert (bias == 0).sum(-1).flatten().tolist() == [1, 3, 3, 5, 5]


@pytest.mark.parametrize("sees_whole_images", [True, False])
def test_an_image_that_is_seen_whole_is_never_cut(sees_whole_images):
    model, scheduler = (
        Object(is_mm_prefix_lm=sees_whole_images),
        Object(disable_chunked_mm_input=False),
    )
    whole_images.keep_in_one_step(Object(model_config=model, scheduler_config=scheduler))
    assert scheduler.disable_chunked_mm_input == sees_whole_images


def test_positions_go_on_past_the_prompt_after_a_preemption():
    request = Object(mrope_positions=torch.tensor([[0, 1, 1]] * 3), mrope_position_delta=-1)
    runner = runner_with(Axes, requests={"a": request})
    positions = runner._align_and_pad_mrope_positions(["a"], [1], [4], (1, 5), -1)
    assert positions.tolist() == [[1, 1, 2, 3, -1]] * 3
