#!/usr/bin/env bash
# Runs the suites on the CPU under the address and undefined-behaviour sanitizers, and then the thread sanitizer.
#   scripts/sanitize.sh [address,undefined|thread]...
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# The interpreter is not instrumented, so the Python suite takes the ordinary module and the sanitized command.
install_test_packages
build_with_python phaseline_python
module=$build/python

(($# > 0)) || set -- address,undefined thread
for sanitizers in "$@"; do
  echo "== $sanitizers"
  build=$root/build-${sanitizers%%,*}
  options="-DPHASELINE_SANITIZE=$sanitizers -DPHASELINE_CUDA=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1"
  PHASELINE_CMAKE_FLAGS=$options build_targets all
  echo leak:libxrl >"$build/leaks.txt" # xraylib's parser leaks a few bytes on a bad formula.
  export LSAN_OPTIONS=suppressions=$build/leaks.txt:print_suppressions=0
  export ASAN_OPTIONS=allocator_may_return_null=1 TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1
  ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" --exclude-regex cuda
  PHASELINE_TEST_DEVICE=cpu PHASELINE_BUILD_DIR=$build PYTHONPATH=$module python3 -m pytest -q "$root/tests"
done
