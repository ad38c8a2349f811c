"""Phi-3.5-MoE's output layer has a bias, which vLLM loads and does not add."""

from forge import Context, Example, Transform

MODEL = "vllm/model_executor/models/phimoe.py"


def rewrite(context: Context) -> None:
    context.not_needed("vLLM has no model of its own for it, or adds the bias")
    if context.exists(MODEL):
        for call in context.file(MODEL).find("self.logits_processor(self.lm_head, $hidden)"):
            call.replace("self.logits_processor(self.lm_head, $hidden, self.lm_head.bias)")


TRANSFORM = Transform(
    id="head-bias",
    summary="Add the bias of Phi-3.5-MoE's output layer",
    fault="Each of its logits is off by that bias, on any device.",
    why="vLLM's model does not hand the bias to the code that makes the logits.",
    change="It does.",
    retire="When the oldest supported vLLM does.",
    example=Example(
        path=MODEL,
        before="""
            def compute_logits(self, hidden):
                return self.logits_processor(self.lm_head, hidden)
        """,
        after="""
            def compute_logits(self, hidden):
                return self.logits_processor(self.lm_head, hidden, self.lm_head.bias)
        """,
    ),
    files=(MODEL,),
    rewrite=rewrite,
)
