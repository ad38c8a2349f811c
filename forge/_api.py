"""The public API, which `forge` loads on first use."""

from .errors import ForgeError
from .folders import cache_folder
from .manifest import Manifest
from .metadata import RequirementChange, extra_of
from .project import InstallRules
from .record import changed_files
from .rewrite import syntax
from .rewrite.context import Context
from .rewrite.editor import Editor, Match
from .rewrite.outcome import Drift, Finding, Status, Verdict
from .rewrite.transform import Example, Transform, discover
from .rewrite.workspace import Workspace
from .target import Baseline, Companion, Distribution, LoadedClass, Target
from .verification import Check, Verification, VerifyRequest

__all__ = [
    "Baseline",
    "Check",
    "Companion",
    "Context",
    "Distribution",
    "Drift",
    "Editor",
    "Example",
    "Finding",
    "ForgeError",
    "InstallRules",
    "LoadedClass",
    "Manifest",
    "Match",
    "RequirementChange",
    "Status",
    "Target",
    "Transform",
    "Verdict",
    "Verification",
    "VerifyRequest",
    "Workspace",
    "cache_folder",
    "changed_files",
    "discover",
    "extra_of",
    "syntax",
]
