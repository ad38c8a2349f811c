"""A request that comes again with more of its prompt has one row in the batch."""

from ....verify.probes import expect
from ....verify.probes._scripted import scripted


def probe() -> None:
    with scripted(asynchronous=False) as script:
        stream = script.add("stream", [5, 6])
        script.step({"stream": 2})
        stream.prompt, stream.output, stream.is_new = [5, 6, 20, 21], [], True
        script.worker.execute_model(script.plan({"stream": 2}))
        rows = len(script.runner.input_batch.req_ids)
        expect(rows == 1, f"a streamed request has {rows} rows: the engine would end")
        tokens = script.worker.sample_tokens(None).sampled_token_ids
    expect(tokens == [[22]], f"a streamed request goes on with {tokens}")
