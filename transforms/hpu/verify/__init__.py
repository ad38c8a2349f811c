"""`forge verify` for Gaudi: check an environment, run the probes in it, and try a model."""

from forge import Check, Verification, VerifyRequest

from .environment import Environment
from .interpreter import Interpreter
from .model import try_model
from .probing import find_probes, run_probes


def verify(request: VerifyRequest) -> Verification:
    interpreter = Interpreter(request.python, request.simulate)
    environment = Environment.of(interpreter)
    facts, checks = environment.facts(), list(environment.checks())
    probes = [p for p in find_probes() if environment.uses_plugin or not p.needs_plugin]
    if environment.why_no_card:
        names = [probe.id for probe in probes] + (["model"] if request.model else [])
        checks += [Check(name, "cannot-run", "there is no Gaudi card") for name in names]
        return Verification(facts, tuple(checks))

    learnt, results = run_probes(interpreter, probes, environment.statuses())
    checks += results
    if request.model:
        checks += try_model(interpreter, request.model)
    return Verification(facts | learnt, tuple(checks))
