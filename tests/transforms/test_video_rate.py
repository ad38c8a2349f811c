from types import SimpleNamespace as Object

import pytest

from forge import Status
from forge_transforms.hpu.runtime.videos import keeping_rates
from forge_transforms.hpu.vllm_fixes.video_rate import MODEL, TRANSFORM
from tests.support.trees import assert_unchanged


class Parser:
    def _get_video_with_metadata(self, video):
        return video if isinstance(video, tuple) else (video, None)

    def _parse_video_data(self, data):
        pairs = [*map(self._get_video_with_metadata, data)]
        return Object(metadata=None, get_all=lambda: pairs)


def test_a_model_that_keeps_the_rate_needs_nothing():
    code = "parser = Parser(video_needs_metadata=True)\n"
    assert assert_unchanged(TRANSFORM, MODEL, code).status is Status.NOT_NEEDED


@pytest.mark.parametrize(
    ("videos", "facts"),
    [
        (["ab"], None),
        ([("ab", {"fps": 3, "do_sample_frames": True})], [{"total_num_frames": 2, "fps": 3}]),
        (["a", ("b", {"total_num_frames": 9})], [{"total_num_frames": 1}, {"total_num_frames": 9}]),
    ],
)
def test_the_processor_is_told_what_is_known(videos, facts):
    given = keeping_rates(Parser())._parse_video_data(videos).get_processor_data()
    assert given.get("video_metadata") == facts
    assert "".join(given["videos"]) == "ab"
