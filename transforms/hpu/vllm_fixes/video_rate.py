"""vLLM drops the frame rate of a video for Qwen2.5-VL, whose positions count seconds."""

from forge import Context, Example, Transform

MODEL = "vllm/model_executor/models/qwen2_5_vl.py"
INFO = "Qwen2_5_VLProcessingInfo"
_KEEPS = "$_($*_, video_needs_metadata=True)"
_METHOD = """
def get_data_parser(self):
    return $videos.keeping_rates(super().get_data_parser())
"""


def rewrite(context: Context) -> None:
    context.not_needed("vLLM has no model of its own for it, or keeps the rate")
    if not context.exists(MODEL) or (file := context.file(MODEL)).find(_KEEPS):
        return
    file.insert_after(file.function(f"{INFO}.get_hf_processor"), _METHOD)
    context.needs("vllm.multimodal.parse.MultiModalDataParser", "_parse_video_data(self,data)")
    context.needs("vllm.multimodal.parse.MultiModalDataParser", "_get_video_with_metadata")
    context.needs("vllm.multimodal.parse.VideoProcessorItems", "get_processor_data(self)")
    context.needs("vllm.multimodal.processing.context.BaseProcessingInfo", "get_data_parser(self)")


TRANSFORM = Transform(
    id="video-rate",
    summary="Tell Qwen2.5-VL the frame rate of a video",
    fault="It takes every video to have 24 frames a second, and answers wrongly, on any device.",
    why="The rate is dropped before transformers' processor, which turns it into positions.",
    change="The model's parser of media keeps it.",
    retire="With vLLM 0.31, which keeps it.",
    example=Example(
        path=MODEL,
        before="""
            class Qwen2_5_VLProcessingInfo(Base):
                def get_hf_processor(self): ...
        """,
        after="""
            from vllm._forge import videos as forge_videos
            class Qwen2_5_VLProcessingInfo(Base):
                def get_hf_processor(self): ...
                def get_data_parser(self):
                    return forge_videos.keeping_rates(super().get_data_parser())
        """,
    ),
    files=(MODEL,),
    rewrite=rewrite,
)
