#!/usr/bin/env bash
# Builds everything and runs the tests, on the CPU and on the GPU if there is one. Arguments go to ctest.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_test_packages
build_with_python all
ctest --test-dir "$build" --output-on-failure --no-tests=error "$@"
# CTest lists what it skipped, but not why.
grep -hE 'skipped: |^SKIPPED' "$build/Testing/Temporary/LastTest.log" | sort -u || true
