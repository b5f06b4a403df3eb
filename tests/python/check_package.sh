#!/usr/bin/env bash
# Installs the client in a clean environment outside the checkout, from a wheel built from the source
# distribution and then from this repository's last commit, and prices a model with each.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
python=$(realpath --no-symlinks "${1:-$root/build/venv/bin/python}") # Needs the package `build`.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

try() {
  venv/bin/pip install --quiet --disable-pip-version-check "$1"
  PATH=$root/build/bin:$PATH venv/bin/python -c '
import importlib.resources, sys, graphcost
assert (importlib.resources.files(graphcost) / "py.typed").is_file()
print(graphcost.connect().estimate(sys.argv[1], device="h200").time)' "$root/examples/mlp.json"
  venv/bin/pip uninstall --quiet --yes graphcost
}

"$python" -m build --outdir dist "$root/client/python" >/dev/null
"$python" -m venv venv
try dist/*.whl
try "git+file://$root#subdirectory=client/python"
