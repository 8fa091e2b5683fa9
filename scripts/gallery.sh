#!/usr/bin/env bash
# Makes the pictures in docs/images from the experiments in configs.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_build_packages
build_targets phaseline
mkdir -p "$root/docs/images"
for config in "$root"/configs/*.yaml; do
  name=$(basename "$config" .yaml)
  grep -qF "images/$name.png" "$root/docs/gallery.md" || continue
  "$build/bin/phaseline" simulate "$config" -o "$build/gallery/$name" --overwrite --quiet
  cp "$build/gallery/$name/preview.png" "$root/docs/images/$name.png"
done
for name in sphere holography; do
  "$build/bin/phaseline" retrieve "$build/gallery/$name" -o "$root/docs/images/${name}_retrieved.png" --overwrite --quiet
done
"$build/bin/phaseline" simulate "$root/configs/tomography.yaml" -o "$build/gallery/grain" --overwrite --quiet
"$build/bin/phaseline" reconstruct "$build/gallery/grain" -o "$root/docs/images/tomography_slices.png" --quantity delta \
  --remove-stripes --overwrite --quiet
"$build/bin/phaseline" filter "$build/gallery/grain/projections/"*_00060.tif -o "$root/docs/images/tomography_radiograph.png" \
  --overwrite --quiet
"$build/bin/phaseline" reconstruct "$build/gallery/grain" -o "$root/docs/images/tomography_slice.png" --rows 56 --overwrite --quiet
for name in tube_propagation talbot_lau edge_illumination speckle single_grid; do
  "$build/bin/phaseline" validate "$root/configs/$name.yaml" -o "$build/gallery/$name" --overwrite
  "$build/bin/phaseline" filter "$build/gallery/$name/thickness.tif" -o "$root/docs/images/${name}_thickness.png" --overwrite --quiet
done

install_packages chromium
"$build/bin/phaseline" validate "$root/configs/tissue_in_tube.yaml" -o "$build/gallery/plan" --overwrite --quiet
chromium --headless --no-sandbox --hide-scrollbars --window-size=1400,1400 --log-level=3 \
  --screenshot="$root/docs/images/report.png" "$build/gallery/plan/report.html"
