"""A Mamba layer takes one sequence at a time."""

from ....runtime.plugin.parts import Prompts
from ....runtime.plugin.runner import Runner


class OneHybridPrompt(Runner):
    def _can_merge_prefill_contents(self, lhs: Prompts, rhs: Prompts) -> bool:
        # The first prompt joins the empty batch that the runner begins with.
        if self.mamba_chunk_size and lhs.req_ids:
            return False
        return super()._can_merge_prefill_contents(lhs, rhs)
