#!/usr/bin/env bash
# Builds phaseline, simulates a PMMA sphere, retrieves its thickness and reports the error.
#   scripts/demo.sh [--cuda]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if (($# > 0)) && [[ $* != --cuda ]]; then
  echo "usage: $0 [--cuda]" >&2
  exit 2
elif (($# > 0)); then
  echo "Building with CUDA, as asked."
  PHASELINE_CMAKE_FLAGS="-DPHASELINE_CUDA=ON ${PHASELINE_CMAKE_FLAGS:-}"
elif has_gpu; then
  echo "There is a GPU, so this builds with CUDA if nvcc is found."
else
  echo "There is no GPU, so this builds without CUDA, which takes long to compile. --cuda builds it anyway."
  PHASELINE_CMAKE_FLAGS="-DPHASELINE_CUDA=OFF ${PHASELINE_CMAKE_FLAGS:-}"
fi
install_build_packages
build_targets phaseline

out=$build/demo
echo -e "\nSimulating configs/sphere.yaml"
"$build/bin/phaseline" simulate "$root/configs/sphere.yaml" -o "$out/sphere" --overwrite
echo -e "\nRetrieving its thickness"
"$build/bin/phaseline" retrieve "$out/sphere" -o "$out/thickness.tif" --overwrite
echo -e "\nComparing it with the ground truth, in um"
"$build/bin/phaseline" info "$out/thickness.tif" --compare "$out/sphere/truth/PMMA" | grep '^error'
echo -e "\nPictures:\n  $out/sphere/preview.png\n  $out/thickness.tif.png"
