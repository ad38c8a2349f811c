"""Hand what is known of a video, such as its frame rate, to transformers' processor."""

from functools import partial
from typing import Any

Parser = Any  # vLLM's `MultiModalDataParser`
Videos = Any  # and its `VideoProcessorItems`


def keeping_rates(parser: Parser) -> Parser:
    """A video of which nothing is known is still taken."""
    split, parse = parser._get_video_with_metadata, parser._parse_video_data

    def split_with_facts(video: object) -> tuple[object, dict[str, object]]:
        frames, facts = split(video)
        return frames, facts or {}

    def parse_with_facts(data: object) -> Videos:
        videos = parse(data)
        if hasattr(videos, "metadata"):  # embeddings have none
            videos.get_processor_data = partial(_for_processor, videos)
        return videos

    parser.video_needs_metadata = True
    parser._get_video_with_metadata, parser._parse_video_data = split_with_facts, parse_with_facts
    return parser


def _for_processor(videos: Videos) -> dict[str, list[object]]:
    pairs = videos.get_all()
    data: dict[str, list[object]] = {"videos": [frames for frames, _ in pairs]}
    if any(facts for _, facts in pairs):
        data["video_metadata"] = [
            {"total_num_frames": len(frames)}
            | {name: it for name, it in facts.items() if name != "do_sample_frames"}
            for frames, facts in pairs
        ]
    return data
