"""Whatever stops `install` or `restore`, and wherever, the environment ends as it began."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import traceback

import pytest

from forge.cli import main
from forge.locking import locked
from tests.support.forging import (
    BOTH,
    STORE,
    VLLM,
    attempt,
    install,
    is_forged,
    restore,
    vllm_wheel,
)
from tests.support.images import state_of
from tests.support.installing import run
from tests.support.wheels import ONLY, SITE, write_files

WRITES = {"os.link", "os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.chmod"}
COMMANDS = {
    "install": ("install", *BOTH),
    "second install": ("install", *ONLY, "--no-plugin", "--local-version", "second"),
    "restore": ("restore",),
}
NOT_REACHED = 99


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


STOPS = {
    "failure": full_disk,
    "Ctrl-C": lambda: signal.raise_signal(signal.SIGINT),
    "SIGTERM": lambda: signal.raise_signal(signal.SIGTERM),
    "SIGKILL": lambda: signal.raise_signal(signal.SIGKILL),
}


def stopped(env, command, stop, when):
    """Run a command in a child, and stop it at the first write for which `when` holds."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    reached, status = [], 98

    def hook(event, arguments):
        if event in WRITES and not reached and when(event, arguments):
            reached.append(True)
            STOPS[stop]()

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.dont_write_bytecode = True
        sys.addaudithook(hook)
        main([*command, "--python", str(env.python)])
    except SystemExit as end:
        status = end.code
    finally:
        os._exit(status if reached else NOT_REACHED)


def steps_of(env, command):
    """Number the command's writes, and pick the last of those that each line of forge makes."""
    log = env.root.parent / "steps"
    log.write_text("")

    def note_place(event, arguments):
        frames = traceback.walk_stack(sys._getframe())
        lines = [(f.f_code.co_name, n) for f, n in frames if "installing" in f.f_code.co_filename]
        with log.open("a") as file:
            print(event, [line for line in lines if line[0] != "_clone"][:3], file=file)

    assert stopped(env, command, "SIGKILL", note_place) == NOT_REACHED
    places = log.read_text().splitlines()
    if os.environ.get("FORGE_TEST_EXHAUSTIVE"):
        return range(len(places))
    return sorted({place: step for step, place in enumerate(places)}.values())


def at_step(step):
    counter = itertools.count()
    return lambda event, arguments: next(counter) == step


def at_write(event, target, source=""):
    return lambda name, paths: (
        name == event and os.fspath(paths[0]).endswith(source) and str(paths[1]).endswith(target)
    )


def packages(env):
    return {path: entry for path, entry in state_of(env.root).items() if STORE not in path}


def copier(env):
    """Gives a function that brings the environment back to how it is now."""
    saved = env.root.parent / "saved"
    run("cp", "-a", env.root, saved)
    return lambda: run("sh", "-c", 'rm -r "$0" && cp -a "$1" "$0"', env.root, saved)


@pytest.mark.parametrize("name", COMMANDS)
def test_stopped_at_each_step(env, name):
    """Each step gets a kill, and in turn one of the gentler stops."""
    env.eval("import vllm.cli")
    stock, half_changed = state_of(env.root), 0
    if name != "install":
        install(env)
    began, reset = packages(env), copier(env)
    steps = steps_of(env, COMMANDS[name])
    for step, gentle in zip(steps, itertools.cycle(["failure", "Ctrl-C", "SIGTERM"]), strict=False):
        for stop in ("SIGKILL", gentle):
            reset()
            status = stopped(env, COMMANDS[name], stop, at_step(step))
            assert status != NOT_REACHED
            if stop == "SIGKILL":
                half_changed += packages(env) != began
            else:
                assert (packages(env) == began) == (status != 0), (step, stop)
                assert status == 0 or (env.purelib / STORE).exists() == (name != "install")
            restore(env)
            assert state_of(env.root) == stock, (step, stop)
    assert half_changed > 3


def test_killed_at_the_commit_and_again_while_putting_right(env):
    stock = state_of(env.root)
    commit = at_write("os.rename", "state.json", "journal.json")
    assert stopped(env, COMMANDS["install"], "SIGKILL", commit) == -signal.SIGKILL
    assert attempt("restore", env, "--dry-run").exit_code == 2
    reset = copier(env)
    for step in steps_of(env, ["restore"]):
        reset()
        assert stopped(env, ["restore"], "SIGKILL", at_step(step)) == -signal.SIGKILL
        restore(env)
        assert state_of(env.root) == stock, step


def test_the_next_install_puts_a_killed_one_right(env):
    stock = state_of(env.root)
    stopped(env, COMMANDS["install"], "SIGKILL", at_write("os.link", str(env.purelib / SITE)))
    assert "cut short" in install(env).stderr
    assert is_forged(env.purelib)
    restore(env)
    assert state_of(env.root) == stock


def test_what_pip_installs_after_a_kill_stays(env, wheels):
    halfway = at_write("os.link", str(env.purelib / SITE))
    assert stopped(env, COMMANDS["install"], "SIGKILL", halfway) == -signal.SIGKILL
    newer = vllm_wheel(wheels, VLLM | {"vllm/cli.py": b"NEWER = True\n"}, "0.27.0")
    run(sys.executable, "-m", "pip", "--python", env.python, "install", "--no-deps", newer)
    assert "vllm-0.27.0.dist-info was installed after that run" in restore(env).stderr
    assert env.eval("import vllm.cli; print(vllm.cli.NEWER)") == "True"
    assert not (env.purelib / "vllm/_forge").exists()
    assert sorted(path.name for path in env.purelib.glob("vllm*-info")) == [
        "vllm-0.27.0.dist-info",
        "vllm_gaudi-0.26.0.dist-info",
    ]


def test_an_edit_after_a_kill_is_set_aside(env):
    stopped(env, COMMANDS["install"], "SIGKILL", at_write("os.link", str(env.purelib / SITE)))
    write_files(env.purelib, {SITE: "# My fix.\n"})
    restore(env)
    assert (env.purelib / SITE).read_bytes() == VLLM[SITE]
    assert [it.read_text() for it in (env.purelib / STORE).rglob("memory.py")] == ["# My fix.\n"]


def test_two_at_once_take_turns(env):
    stock = state_of(env.root)
    command = [sys.executable, "-m", "forge", "install", "--python", env.python, *BOTH]
    with locked(env.root):
        both = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
        assert all("Waiting" in process.stderr.readline() for process in both)
        assert state_of(env.root) == stock
    notes = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert notes.count("Using the vllm kept") == 1
    restore(env)
    assert state_of(env.root) == stock


@pytest.mark.parametrize("folder", ["", "vllm/loose", "../../../bin"])
@pytest.mark.parametrize("command", ["install", "restore"])
def test_an_unwritable_folder_is_refused_before_any_change(env, command, folder):
    if command == "restore":
        install(env)
    (env.purelib / folder).chmod(0o555)
    before = state_of(env.root)
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    forge = [sys.executable, "-m", "forge", *COMMANDS[command], "--python", env.python]
    ran = env.run(*powerless, *forge)
    assert ran.returncode == 2
    assert f"Cannot write to {(env.purelib / folder).resolve()}," in ran.stderr
    assert state_of(env.root) == before


def mounted(env, mounts, script):
    """Run a shell script with mounts of its own, which end with it."""
    shell = ["unshare", "--mount", "sh", "-ec"]
    variables = env.variables() | {"ENV": str(env.root), "SITE": str(env.purelib)}
    options = {"env": variables, "cwd": env.root.parent}
    if not shutil.which("unshare") or env.run(*shell, mounts, **options).returncode:
        pytest.skip("this user may not mount file systems")
    forge = f'forge() {{ "{sys.executable}" -m forge "$@" --python "$ENV"; }}'
    ran = env.run(*shell, "\n".join([mounts, forge, script]), **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran


def test_across_the_layers_of_an_image(env):
    mounts = """
        mkdir -p layers && mount -t tmpfs none layers && cd layers
        mkdir first second work && cp -a "$ENV" base
        layer() { mount -t overlay none -o "lowerdir=$1,upperdir=$2,workdir=work" "$ENV"; }
        layer base first"""
    script = f"""
        forge install {" ".join(BOTH)}
        umount "$ENV" && layer first:base second
        grep -q "Modified by forge" "$SITE/{SITE}"
        forge restore
        diff -r --no-dereference base "$ENV"
        listing() {{ (cd "$1" && find . ! -type d -printf '%p %m %T@\\n' | sort); }}
        [ "$(listing base)" = "$(listing "$ENV")" ]"""
    assert "Restored" in mounted(env, mounts, script).stdout


@pytest.mark.parametrize("folder", ["$SITE", "$ENV/bin"])
def test_a_disk_that_is_really_full(env, folder):
    mounts = f"""
        rm -rf base && cp -a "$ENV" base && rm -rf part && cp -a "{folder}" part
        mount -t tmpfs -o size=1m,mode=755 none "{folder}" && cp -a part/. "{folder}" """
    script = f"""
        cat /dev/zero > "{folder}/filler" 2> /dev/null || true
        while ! forge install {" ".join(BOTH)}; do
            diff -r --no-dereference -x filler base "$ENV"
            [ -s "{folder}/filler" ]
            truncate -s -48K "{folder}/filler"
        done
        forge restore
        diff -r --no-dereference -x filler base "$ENV" """
    ran = mounted(env, mounts, script)
    assert "Restored" in ran.stdout
    # The new script fits where the old one was, though it cannot be linked from another disk.
    assert ("No space left" in ran.stderr) == (folder == "$SITE")
