"""Intel's proposer for EAGLE knows only whole prompts, and builds on code that vLLM has deleted."""

from forge import Context

from ...recipes import RUNNER, Delete, Extend, Never, Patch, Place, When, recipe
from ...rules.tags import OLDER_TAG, is_current

PROPOSER = Place("vllm_gaudi/v1/spec_decode/hpu_eagle.py")
_METHODS = {"propose_eagle_decode": "c3e974c4e9af", "propose_eagle_prefill": "7691a393578e"}


def _delete_proposer(context: Context) -> None:
    context.remove(PROPOSER.path)


def _ask_the_method(context: Context) -> None:
    """Warm-up leaves room for the head's guesses."""
    file, proposing = (RUNNER / "propose_draft_token_ids").open(context)
    assert proposing
    for question in file.find("$drafts.use_eagle()"):
        if proposing not in file.ancestors(question.node):
            question.replace("$head.is_wanted($drafts)")


TRANSFORM = recipe(
    id="plugin-eagle",
    summary="Draft with EAGLE, EAGLE3 or the model's MTP layer, under every limit of a request",
    fault="With EAGLE, a prompt of 129 tokens in chunks of 128 ends the engine.",
    why=(
        "The proposer is run only on chunks that end a prompt, so it lacks the others' keys. It "
        "also ignores the layers that an EAGLE3 head asks for."
    ),
    change="The head follows every pass of the model, and guesses for the requests that sampled.",
    retire="When the plugin passes `forge verify --serving` without it.",
    not_needed=OLDER_TAG,
    files=(PROPOSER.path,),
    rules=[
        When(
            is_current,
            Extend(RUNNER, "drafts.drafting.HeadDrafts"),
            _delete_proposer,
            Patch(
                RUNNER / "__init__",
                f"""
                - {PROPOSER}.HpuEagleProposer($config, $*_)
                + $head.Head($config)

                - from {PROPOSER} import HpuEagleProposer
                """,
            ),
            Patch(
                RUNNER / "load_model",
                """
                - $model.set_aux_hidden_state_layers($_)
                + $head.choose_layers($model, self.speculative_config)
                """,
            ),
            _ask_the_method,
            Never(RUNNER / "propose_draft_token_ids", "$_.use_eagle()"),
            Delete(RUNNER, _METHODS),
        )
    ],
)
