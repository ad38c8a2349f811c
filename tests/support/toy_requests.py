"""The places in vLLM through which a request passes, in outline."""

from forge_transforms.hpu.vllm_fixes.dead_ends import ENGINE, SCHEDULER

FILES = {
    SCHEDULER: """
        from vllm.v1.request import RequestStatus


        class Scheduler:
            def update_from_output(self, sampled):
                for it, tokens in sampled:
                    tokens, done = self._update_request_with_output(it, tokens)
                    if not it.grammar.accept_tokens(tokens):
                        it.status, done = RequestStatus.FINISHED_ERROR, True
                    if done:
                        self._handle_stopped_request(it)
    """,
    ENGINE: """
        import asyncio


        class AsyncLLM:
            def __init__(self):
                self.loop = asyncio.get_running_loop()

            async def add_request(self, it):
                self.input_processor.assign_request_id(it)

            async def generate(self, queue):
                answer = queue.get_nowait() or await queue.get()
                yield answer
    """,
}
