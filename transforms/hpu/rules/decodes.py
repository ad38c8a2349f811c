"""Whether a build makes the inputs of decodes with forge's code, or mends Intel's in place."""

from forge import Context

from .tags import is_current

ID = "plugin-decode-step"
# Forge's inputs have their fixes built in, and rely on what they change elsewhere.
BUILDS_ON = (
    *("plugin-chunked-attention", "plugin-drafts", "plugin-eagle", "plugin-hybrid-states"),
    *("plugin-images", "plugin-inputs", "plugin-sampler", "plugin-sliding-window"),
)


def rebuilds_decodes(context: Context) -> bool:
    return is_current(context) and all(map(context.runs, (ID, *BUILDS_ON)))
