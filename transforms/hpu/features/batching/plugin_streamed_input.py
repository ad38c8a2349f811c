"""With streamed input, a request comes again as a new one while it is still in the batch."""

from ...recipes import RUNNER, Expect, Extend, recipe

TRANSFORM = recipe(
    id="plugin-streamed-input",
    summary="Continue a request whose prompt is streamed in parts",
    fault="`AsyncLLM.generate` with a generator of `StreamingInput` ends the engine.",
    why=(
        "The scheduler sends each further part as a new request with the same id. The runner adds "
        "it to the batch a second time."
    ),
    change="The request gives up its old row first.",
    retire="When the plugin's runner knows a request that comes again.",
    rules=[
        Expect(RUNNER / "_update_states", "self.requests[$_] = CachedRequestState($*_)"),
        Extend(RUNNER, "batching.streamed.StreamedInput"),
    ],
)
