"""Judge a model's twin in the user's interpreter."""

from forge import Check, VerifyRequest

from .interpreter import TWINS, Interpreter
from .serving.engines import VARIABLES
from .traffic import NO_PLUGIN


class _OfTheModel(Check):
    """A feature may be refused, but not the very model that was asked about."""

    @property
    def ok(self) -> bool:
        return self.result == "right"


def try_twin(interpreter: Interpreter, request: VerifyRequest, uses_plugin: bool) -> Check:
    check = NO_PLUGIN
    if uses_plugin:
        request.progress(f"Serving a twin of {request.like} ...")
        arguments = *interpreter.card_option, str(request.like), *request.engine_options
        check = interpreter.run("like", *arguments, package=TWINS, variables=VARIABLES).check(
            "like"
        )
    return _OfTheModel("like", check.result, check.detail, check.trace)
