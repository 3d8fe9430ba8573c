#!/usr/bin/env bash
# Sets everything up, runs the linters, builds and checks the application, and runs every test.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
packaging/setup.sh --tests
# The build and the linters need one processor each.
.venv/bin/python packaging/build.py --only application &
build=$!
trap 'kill "$build" 2>/dev/null || true' EXIT
.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports
wait "$build"
trap - EXIT
.venv/bin/pytest --quiet --numprocesses 2 packaging/checks
.venv/bin/pytest --numprocesses 3 --dist worksteal "$@"
