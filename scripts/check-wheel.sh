#!/usr/bin/env bash
# Installs a wheel into a root file system with nothing but Python, glibc 2.28 and the C++ library of GCC 8, as RHEL 8
# has them, and runs the main job there. It needs micromamba, and user namespaces or root.
#   scripts/check-wheel.sh dist/phaseline-*.whl
set -euo pipefail

wheel=$(realpath "$1")
version=$(grep -oP '(?<=-cp3)\d+' <<<"$wheel" | head -1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
create() { micromamba create --yes --quiet --channel conda-forge --override-channels --prefix "$work/$1" "${@:2}" >/dev/null; }

create tools bubblewrap sysroot_linux-64=2.28
create gcc8 --no-deps libstdcxx-ng=8.5 libgcc-ng=8.5
create python "python=3.$version" pip
mkdir -p "$work/root/lib64" "$work/home"
cp --archive "$work"/tools/x86_64-conda-linux-gnu/sysroot/lib64/{ld-*,lib{c,m,dl,pthread,rt,util,resolv}{-2.28.so,.so.?}} \
  "$work"/gcc8/lib/lib{stdc++,gcc_s}.so.* "$work/root/lib64"
# Python must not lend the wheel a newer one.
rm -f "$work"/python/lib/lib{stdc++,gcc_s}.so*
PYTHONUSERBASE=$work/home/.local PYTHONPATH='' "$work/python/bin/python" -m pip install --quiet --user \
  --no-warn-script-location --root-user-action ignore "$wheel"

inside() {
  "$work/tools/bin/bwrap" --bind "$work/root" / --ro-bind "$work/python" "$work/python" --bind "$work/home" /home \
    --proc /proc --dev /dev --unshare-net --clearenv --setenv HOME /home --chdir /home "$@"
}
inside .local/bin/phaseline info
inside .local/bin/phaseline simulate .local/share/phaseline/configs/sphere.yaml -o sphere --format nxtomo --quiet
inside .local/bin/phaseline retrieve sphere -o thickness.tif --quiet
inside "$work/python/bin/python" - <<'PYTHON'
import os
import phaseline

images = phaseline.simulate(".local/share/phaseline/configs/sphere.yaml")
for name, thickness in ("command", phaseline.read("thickness.tif")), ("module", phaseline.retrieve(images)):
    error = (thickness - images.truth["PMMA"]).std()
    print(f"{name}: an error of {error:.2f} um, on {os.confstr('CS_GNU_LIBC_VERSION')}")
    assert 0.3 < error < 0.5
PYTHON
