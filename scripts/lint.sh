#!/usr/bin/env bash
# The formatters, linters and type checker, with warnings as errors. It needs the build of scripts/test.sh.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

install_packages git clang-format-14 clang-tidy-14 shellcheck
use_python_packages 'ruff~=0.14.0' 'mypy~=1.18.0' numpy

git ls-files -z '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-14 --dry-run --Werror
shellcheck --external-sources scripts/*.sh .ci/run
ruff check --quiet
ruff format --check --quiet
mypy
mypy "$build/python/phaseline" # With the keywords, which the build writes.
scripts/check-layers.py "$root" "$build/layers.txt"

# clang-tidy 14 cannot parse CUDA, so the kernels live in headers that C++ files include too.
git ls-files '*.cpp' | while read -r file; do
  if grep -qF "/$file\"" "$build/compile_commands.json"; then echo "$file"; fi
done | xargs -P "$(nproc)" -n 1 clang-tidy-14 -p "$build" --quiet 2> >(grep -v 'warnings\? generated' >&2)
echo "Lint is clean."
