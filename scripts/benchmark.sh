#!/usr/bin/env bash
# Times phaseline beside its baselines and peers, and prints the tables of docs/performance.md.
#   scripts/benchmark.sh [cpu|cuda]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

device=${1:-$(has_gpu && echo cuda || echo cpu)}
install_build_packages
install_packages openmpi-bin
use_python_packages numpy scipy nabu algotom opencv-python-headless pyyaml tifffile
pip install --quiet hotopy || echo "hotopy could not be installed"
build_with_python phaseline phaseline-bench phaseline_python
if [[ $device == cuda ]]; then
  python3 -c 'import cupy' 2>/dev/null || use_python_packages "cupy-cuda$(nvidia-smi | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')x"
  # These are optional: the table says so if one is missing.
  pip install --quiet --no-deps httomolibgpu nvtx || echo "httomolibgpu could not be installed"
  pip install --quiet --no-deps tomobar || echo "tomobar could not be installed"
  pip install --quiet pyvkfft || echo "pyvkfft could not be installed"
fi
PYTHONPATH=$build/python python3 "$root/apps/bench/compare.py" "$device" --bench "$build/bin/phaseline-bench" "${@:2}"
