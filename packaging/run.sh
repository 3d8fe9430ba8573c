#!/usr/bin/env bash
# Sets everything up and runs prioq with these arguments; with none, it opens the window.
set -euo pipefail
here=$(dirname "$0")
"$here/setup.sh" >&2
exec "$here/../.venv/bin/prioq" "$@"
