#!/usr/bin/env bash
# ./build.sh [build options]                 set up .venv, then run `forge build --target hpu`
# ./build.sh test [--fast] [pytest options]  set up .venv, then run the tests
# ./build.sh lint                            set up .venv, then check style, types and imports
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$root/.venv

# Installs again only when pyproject.toml has changed, so later runs need no network.
set_up() {
    local stamp=$venv/installed-$1
    cmp -s "$root/pyproject.toml" "$stamp" && return
    echo "Setting up $venv" >&2
    [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --editable "$root$2" >&2
    cp "$root/pyproject.toml" "$stamp"
}

if [ "${1:-}" = lint ]; then
    set_up test "[test,lint]"
    cd "$root"
    "$venv/bin/ruff" check .
    "$venv/bin/ruff" format --check .
    "$venv/bin/mypy"
    exec "$venv/bin/lint-imports" --no-cache
fi

if [ "${1:-}" != test ]; then
    set_up base ""
    exec "$venv/bin/forge" build --target hpu "$@"
fi

shift
set_up test "[test,lint]"
cd "$root"
if [ "${1:-}" = --fast ]; then
    shift
    set -- tests/forge tests/transforms "$@"
fi
exec "$venv/bin/python" -m pytest --numprocesses 2 --dist loadfile "$@"
