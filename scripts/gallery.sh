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
  "$build/bin/phaseline" simulate "$config" -o "$build/gallery/$name" --overwrite --quiet
  cp "$build/gallery/$name/preview.png" "$root/docs/images/$name.png"
done
for name in sphere holography; do
  "$build/bin/phaseline" retrieve "$build/gallery/$name" -o "$root/docs/images/${name}_retrieved.png" --overwrite --quiet
done
