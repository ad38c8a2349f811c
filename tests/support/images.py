"""Mock layouts of Intel's images, with interpreters that really run.

Ubuntu's Python has no ensurepip, and installs into /usr/local/lib/pythonX.Y/dist-packages. RHEL's
splits /usr/local into lib and lib64. Intel's Dockerfiles leave neither externally managed, install
from /workspace without -e, and activate no venv.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import installer
import pip
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile

from tests.support.wheels import make_wheel

PYTHON = f"python{sysconfig.get_python_version()}"
TORCH = "2.11.0a0+git1234"
LAYOUTS = {
    "ubuntu": (f"lib/{PYTHON}/dist-packages", f"lib/{PYTHON}/dist-packages"),
    "rhel": (f"lib/{PYTHON}/site-packages", f"lib64/{PYTHON}/site-packages"),
}
# What each distribution patches into `site` and `sysconfig`.
_CUSTOMIZE = """
import site, sys, sysconfig
if sys.prefix == sys.base_prefix:
    local = sys.prefix + "/local"
    paths = dict(purelib=local + "/{0}", platlib=local + "/{1}", scripts=local + "/bin", data=local)
    sysconfig._INSTALL_SCHEMES[sysconfig.get_default_scheme()].update(paths)
    site.addsitedir(paths["platlib"])
    site.addsitedir(paths["purelib"])
"""
NEVER = b"raise SystemExit('this must not be imported')\n"
HABANA_ENTRY = b"[torch.backends]\ndevice_backend = habana_frameworks.autoload:__autoload\n"


@dataclass(frozen=True)
class Image:
    root: Path
    python: Path
    purelib: Path
    platlib: Path
    scripts: Path

    def add(self, wheel, site=None):
        """Install a wheel, quicker than pip does."""
        site = site or self.purelib
        scheme = {"purelib": site, "platlib": site, "scripts": self.scripts}
        scheme = {name: str(folder) for name, folder in scheme.items()}
        destination = SchemeDictionaryDestination(scheme, str(self.python), "posix")
        with WheelFile.open(wheel) as source:
            installer.install(source, destination, {"INSTALLER": b"pip\n"})
        return self

    def add_habana(self, wheels, torch=TORCH):
        """Stand-ins that end the process that imports them."""
        for name, version in [("torch", torch), ("torchvision", "0.26"), ("torchaudio", "2.11")]:
            self.add(package(wheels, name, version), self.platlib)
        return self.add_habanas_library(wheels)

    def add_habanas_library(self, wheels):
        autoload = b"def __autoload():\n    import habana_frameworks.torch\n"
        files = {"__init__.py": b"", "autoload.py": autoload, "torch/__init__.py": NEVER}
        files = {f"habana_frameworks/{name}": data for name, data in files.items()}
        fields = {"requires": [], "entry_points": HABANA_ENTRY}
        return self.add(make_wheel(wheels, files, "habana_torch_plugin", "1.24.1", **fields))

    def add_pip(self):
        folder = Path(pip.__file__).parent
        for path in (folder, *folder.parent.glob("pip-*.dist-info")):
            shutil.copytree(path, self.purelib / path.name)
        return self

    def variables(self):
        """Those of a shell in the image."""
        active = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH")
        path = os.pathsep.join(map(str, (self.scripts, self.python.parent, "/usr/bin", "/bin")))
        return {name: v for name, v in os.environ.items() if name not in active} | {"PATH": path}

    def run(self, *command, **options):
        options = {"env": self.variables(), "cwd": self.root, "text": True, **options}
        return subprocess.run([*map(str, command)], capture_output=True, **options)

    def eval(self, code):
        ran = self.run(self.python, "-c", code)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip()


def make_image(root, kind):
    usr, stdlib = root / "usr", Path(sysconfig.get_path("stdlib"))
    image = Image(
        root, usr / "bin/python3", *(usr / "local" / it for it in LAYOUTS[kind]), usr / "local/bin"
    )
    own_stdlib = usr / sys.platlibdir / PYTHON
    for folder in (usr / "bin", own_stdlib, image.purelib, image.platlib, image.scripts):
        folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(os.path.realpath(sys.executable), usr / "bin" / PYTHON)
    for name in ("python", "python3"):
        (usr / "bin" / name).symlink_to(PYTHON)
    absent = {"site-packages", "sitecustomize.py", "EXTERNALLY-MANAGED", "ensurepip"}
    for entry in stdlib.iterdir():
        if entry.name not in absent:
            (own_stdlib / entry.name).symlink_to(entry)
    (own_stdlib / "sitecustomize.py").write_text(_CUSTOMIZE.format(*LAYOUTS[kind]))
    return image


def make_venv(root):
    """It has no pip."""
    venv.create(root, symlinks=True)
    site = root / "lib" / PYTHON / "site-packages"
    return Image(root, root / "bin/python", site, site, root / "bin")


def package(folder, name, version, requires=(), files=None):
    files = files or {f"{name}/__init__.py": NEVER + f"# {version}\n".encode()}
    return make_wheel(folder, files, name, version, requires=requires, entry_points=b"\n")


def state_of(root):
    """Every file with its bytes, mode, owner and time, and every link and folder."""

    def describe(path):
        status = path.lstat()
        if path.is_symlink():
            return os.readlink(path)
        file = (path.read_bytes(), status.st_mtime_ns) if path.is_file() else ()
        return (status.st_mode, status.st_uid, *file)

    paths = [Path(top, name) for top, folders, files in os.walk(root) for name in folders + files]
    return {str(path.relative_to(root)): describe(path) for path in paths}
