"""Transforms of Intel's plugin, written as lists of rules that read as their before and after."""

from .asking import has, lacks, lost, takes
from .deleting import Delete, DeleteModule, Expect, Never, NewBody, Pin
from .hooking import SHIPPED, AddMethods, Extend, Implement, Needs, Supplies, Swap
from .patching import Everywhere, Patch, Wherever
from .places import (
    ATTENTION,
    BATCH,
    EXPERTS,
    MIXER,
    MODELS,
    OPERATORS,
    PACKAGE,
    PLATFORM,
    ROTARY,
    RUNNER,
    SCHEDULER,
    WORKER,
    Place,
)
from .recipe import Condition, Rule, Step, Unless, When, recipe
from .signatures import PassOn, PassOnNew

__all__ = [
    "ATTENTION",
    "BATCH",
    "EXPERTS",
    "MIXER",
    "MODELS",
    "OPERATORS",
    "PACKAGE",
    "PLATFORM",
    "ROTARY",
    "RUNNER",
    "SCHEDULER",
    "SHIPPED",
    "WORKER",
    "AddMethods",
    "Condition",
    "Delete",
    "DeleteModule",
    "Everywhere",
    "Expect",
    "Extend",
    "Implement",
    "Needs",
    "Never",
    "NewBody",
    "PassOn",
    "PassOnNew",
    "Patch",
    "Pin",
    "Place",
    "Rule",
    "Step",
    "Supplies",
    "Swap",
    "Unless",
    "When",
    "Wherever",
    "has",
    "lacks",
    "lost",
    "recipe",
    "takes",
]
