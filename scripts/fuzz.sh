#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer under the address and undefined-behaviour sanitizers.
#   scripts/fuzz.sh [SECONDS_EACH] [TARGET...]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_build_packages
install_packages clang libclang-rt-dev
build=$root/build-fuzz
CC=clang CXX=clang++ PHASELINE_CMAKE_FLAGS="-DPHASELINE_FUZZ=ON -DPHASELINE_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1" \
  build_targets phaseline-fuzz

# xraylib's parser leaks a few bytes on a bad formula.
echo leak:libxrl >"$build/leaks.txt"
export LSAN_OPTIONS=suppressions=$build/leaks.txt:print_suppressions=0

seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(experiment spectrum constants mesh edf tiff png kernel steps
  npy nrrd metaimage nifti packed-edf zeiss chunk list log names)
for target in "${targets[@]}"; do
  mkdir -p "$build/corpus/$target"
  echo "== $target"
  PHASELINE_FUZZ_TARGET=$target "$build/bin/phaseline-fuzz" -max_total_time="$seconds" -max_len=4096 -timeout=10 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/$target-" "$build/corpus/$target"
done
