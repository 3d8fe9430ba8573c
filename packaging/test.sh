#!/usr/bin/env bash
# Sets everything up, then runs the linters and the tests. Arguments go to pytest.
# Give -m '' to add the slow variations, which would take CI past its 15 minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
packaging/setup.sh --tests
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports
.venv/bin/pytest --numprocesses 3 --dist worksteal -m "not thorough" "$@"
