#!/usr/bin/env bash
# The formatters, linters and type checker, with warnings as errors. It needs the build of scripts/test.sh.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

install_packages git clang-format-14 clang-tidy-14 shellcheck
use_python_packages 'ruff~=0.14.0' 'mypy~=1.18.0' numpy torch types-PyYAML

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-14 --dry-run --Werror
shellcheck --external-sources scripts/*.sh .ci/run
ruff check --quiet
ruff format --check --quiet
MYPYPATH=$build/python mypy # The package is checked as built, with the keywords that the build writes.
mypy "$build/python/phaseline"
scripts/check-layers.py "$root" "$build/layers.txt"

# The sources go in the batches that they are compiled in. clang-tidy 14 cannot parse CUDA, so the kernels live in
# headers that these include too.
grep -oP '"file": "\K[^"]*\.(cpp|cxx)' "$build/compile_commands.json" | grep -vE '_kernels\.cpp$|/released/.*\.cpp$' |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy-14 -p "$build" --config-file=.clang-tidy --quiet \
    2> >(grep -v 'warnings\? generated' >&2)
echo "Lint is clean."
