"""vLLM takes some requests that its engine then cannot be sent, or cannot finish."""

from forge import Context, Example, Transform

PROCESSOR = "vllm/v1/engine/input_processor.py"


def rewrite(context: Context) -> None:
    file = context.file(PROCESSOR)
    method = file.function("InputProcessor.process_inputs")
    checked = file.one("self._validate_model_inputs($_, $prompt)", method)
    checked.insert_before("$request_checks.check(self, $prompt, params, priority)")


TRANSFORM = Transform(
    id="request-checks",
    summary="Refuse by name the settings that the engine would fail on",
    fault='`top_k: 18446744073709551616` and `bad_words: [" "]` get HTTP 500, on any device.',
    why=(
        "Nothing checks that a number fits the message to the engine, that a bad word has a token, "
        "or that each id is one of the model's."
    ),
    change="Each request is checked against the limits of its own engine.",
    retire="When the oldest supported vLLM refuses all of these.",
    example=Example(
        path=PROCESSOR,
        before="""
            from vllm.inputs import split


            class InputProcessor:
                def process_inputs(self, prompt, params, priority):
                    encoder, decoder = split(prompt)
                    self._validate_model_inputs(encoder, decoder)
        """,
        after="""
            from vllm.inputs import split
            from vllm._forge import request_checks as forge_request_checks


            class InputProcessor:
                def process_inputs(self, prompt, params, priority):
                    encoder, decoder = split(prompt)
                    forge_request_checks.check(self, decoder, params, priority)
                    self._validate_model_inputs(encoder, decoder)
        """,
    ),
    files=(PROCESSOR,),
    rewrite=rewrite,
)
