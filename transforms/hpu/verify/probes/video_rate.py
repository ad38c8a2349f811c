"""The frame rate of a video reaches the processor of Qwen2.5-VL."""

import sys
from unittest.mock import Mock

import torch

from . import expect
from ._support import has_module


def probe() -> None:
    if not has_module("torchvision"):  # vLLM's model imports these, and the probe calls neither
        for kind in ("image", "video"):
            sys.modules[f"transformers.models.qwen2_vl.{kind}_processing_qwen2_vl"] = Mock()
    from vllm.model_executor.models.qwen2_5_vl import Qwen2_5_VLProcessingInfo

    parser = Qwen2_5_VLProcessingInfo(Mock()).get_data_parser()
    video = torch.zeros(2, 28, 28, 3), {"fps": 3.0, "total_num_frames": 2}
    given = parser.parse_mm_data({"video": [video]})["video"].get_processor_data()
    expect("'fps': 3.0" in repr(given), "the processor is not told a video's frame rate")
