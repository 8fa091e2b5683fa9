#!/usr/bin/env bash
# Builds phaseline, simulates a PMMA sphere, retrieves its thickness and reports the error.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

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
