"""`forge verify` for Gaudi: check an environment, probe it, and try a model and traffic."""

from forge import Check, Verification, VerifyRequest

from .environment import Environment
from .interpreter import Interpreter
from .like import try_twin
from .model import try_model
from .omissions import omissions, runs_probes
from .probes._card import headline
from .probing import find_probes, run_probes
from .traffic import NO_PLUGIN, try_features


def verify(request: VerifyRequest) -> Verification:
    interpreter = Interpreter(request.python, request.simulate)
    environment = Environment.of(interpreter)
    facts, checks = environment.facts(), list(environment.checks())
    known = find_probes()
    not_checked = dict(omissions(request, environment, known))
    probes = [probe for probe in known if environment.uses_plugin or not probe.needs_plugin]
    if not runs_probes(request):
        probes = []
    if why := environment.why_no_card:
        names = [probe.id for probe in probes] + (["model"] if request.model else [])
        names += ["serving"] if request.serving else []
        names += ["like"] if request.like else []
        checks += [Check(name, "cannot-run", headline(why)) for name in names]
        return Verification(facts, tuple(checks), not_checked)

    if probes:
        learnt, results = run_probes(interpreter, probes, environment.statuses(), request.progress)
        facts |= learnt
        checks += results
    if request.like:
        checks.append(try_twin(interpreter, request, environment.uses_plugin))
    if request.model:
        checks += try_model(interpreter, request.model, request.progress)
    if request.serving and environment.uses_plugin:
        checks += try_features(interpreter, request.progress)
    elif request.serving:
        checks.append(NO_PLUGIN)
    return Verification(facts, tuple(checks), not_checked)
