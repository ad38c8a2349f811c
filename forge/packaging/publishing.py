"""Write a plan's wheels into a folder, with what installing them by hand needs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..plan import Plan
from . import output, wheel
from .archive import write_zip
from .install import Installation, installation, outside_requirements


def publish(
    plan: Plan, folder: Path, installed_version: Callable[[str], str | None]
) -> tuple[list[str], Installation]:
    """The paths of the wheels, and how to install them."""
    wheels = {wheel.file_name(p): partial(write_zip, files=wheel.members(p)) for p in plan.parts}
    needs = outside_requirements(plan)
    install = installation(plan.target.install, installed_version, folder, list(wheels), needs)
    projects = [d.name for d in (plan.target.distribution, plan.target.companion) if d]
    if others := output.other_wheels(folder, projects, wheels):
        install.warnings.append(
            f"Not of this build, and not to be installed with it: {', '.join(map(str, others))}. "
            "Name the wheels as the install commands do, not by a glob."
        )
    texts = {name: output.text(text) for name, text in install.files.items()}
    output.publish(folder, texts | wheels)
    return [str(folder / name) for name in wheels], install
