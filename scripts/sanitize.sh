#!/usr/bin/env bash
# Runs the suites on the CPU under the address and undefined-behaviour sanitizers, and then the thread sanitizer.
#   scripts/sanitize.sh [address,undefined|thread]...
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

# A sanitized module needs an interpreter that starts with the sanitizer's runtime. LD_PRELOAD would reach the shells
# that the tests start, too. Python and Open MPI leak, so only the C++ suites look for leaks.
write_interpreter() {
  local path=$1 runtime
  runtime=$(c++ -print-file-name="lib${2:0:1}san.so")
  cat >"$path" <<SCRIPT
#!/bin/sh
LSAN_OPTIONS=detect_leaks=0 exec ld.so --preload "$runtime libstdc++.so.6" --argv0 "\$0" "$VIRTUAL_ENV/bin/python3" "\$@"
SCRIPT
  chmod +x "$path"
}

install_test_packages
export ASAN_OPTIONS=allocator_may_return_null=1
(($# > 0)) || set -- address,undefined thread
for sanitizers in "$@"; do
  echo "== $sanitizers"
  name=${sanitizers%%,*}
  build=$root/build-$name
  python=$VIRTUAL_ENV/bin/python3-$name
  write_interpreter "$python" "$name"
  options="-DPHASELINE_SANITIZE=$sanitizers -DPHASELINE_CUDA=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1"
  PHASELINE_CMAKE_FLAGS="$options -DPython_EXECUTABLE=$python" build_with_python all
  echo leak:libxrl >"$build/leaks.txt" # xraylib's parser leaks a few bytes on a bad formula.
  # Open MPI takes two locks of its own in one order as it starts, and in the other as it ends.
  echo deadlock:mca_btl_tcp >"$build/threads.txt"
  LSAN_OPTIONS=suppressions=$build/leaks.txt:print_suppressions=0 \
    TSAN_OPTIONS=suppressions=$build/threads.txt:allocator_may_return_null=1:halt_on_error=1 \
    ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" --exclude-regex cuda
done
