#!/usr/bin/env bash
# Builds the committed sources into a wheel in dist/ that needs nothing of the system but glibc 2.28 and the C++
# library of RHEL 8. It needs micromamba or conda, and no root. CUDAARCHS chooses fewer architectures.
#   scripts/build-wheel.sh [PYTHON_VERSION]
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

work=$build/wheel
rm -rf "$work"
git clone --quiet "$root" "$work"
cd "$work"
build=$work/build
sed -e '/# For the tests/,$d' -e '/- yaml-cpp/d' -e "s/- python 3.*/- python ${1:-3.12}.*/" environment.yml |
  cat - packaging/wheel-packages.yml >wheel.yml
use_conda_environment wheel.yml

# The compiler is newer than any system's C++ library, so its own goes into the binaries.
export LDFLAGS="$LDFLAGS -static-libstdc++ -static-libgcc"
export PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet auditwheel scikit-build-core wheel
pip wheel --no-deps --no-build-isolation --wheel-dir plain . --config-settings build-dir=build \
  --config-settings cmake.define.PHASELINE_CUDA=ON

# auditwheel leaves these three to the system, where they may be absent or too old. Under other names it takes them.
wheel unpack --dest unpacked plain/*.whl
binaries=(unpacked/*/phaseline/bin/phaseline unpacked/*/phaseline/_core*.so)
mkdir libraries renamed
ldd "${binaries[@]}" | grep -oP "=> \K$CONDA_PREFIX/\S+" | sort -u | xargs cp --dereference --target-directory libraries
rm -f libraries/libstdc++* libraries/libgcc_s*
for name in libglib-2.0.so.0 libgobject-2.0.so.0 libz.so.1; do
  mv "libraries/$name" "libraries/own-$name"
  patchelf --set-soname "own-$name" "libraries/own-$name"
  patchelf --replace-needed "$name" "own-$name" libraries/* "${binaries[@]}"
done
# The compiler has put the environment on each search path, where auditwheel would find the originals.
for binary in "${binaries[@]}" unpacked/*/phaseline/lib/phaseline/mpi.so; do
  patchelf --force-rpath --set-rpath "$(patchelf --print-rpath "$binary" | tr : '\n' | sed '\|^/|d' | paste -sd:)" "$binary"
done
wheel pack --dest-dir renamed unpacked/*

# MPI is the cluster's own.
LD_LIBRARY_PATH=$work/libraries auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --exclude 'libmpi.so.*' \
  --wheel-dir "$root/dist" renamed/*.whl
