#!/usr/bin/env bash
# Runs the blocks of docs/install.md on a clone of HEAD, removes the clone, and runs the main job from each package.
# It installs only into a temporary folder. CMAKE_ARGS reaches all three builds: -DPHASELINE_CUDA=OFF shortens them.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The Nth of the page's blocks that name this script.
block() {
  awk -v wanted="$1" '/run by scripts.check-packages/ { ++count; ours = 1; next }
    /^```/ { if (!(inside = !inside)) ours = 0; next } inside && ours && count == wanted' "$root/docs/install.md"
}

# The error of the sphere, from whatever prints it, must be that of Paganin's method.
expect_error() {
  awk -v what="$1" '{ error = $1 } END { print what ": " error " um"; exit !(error > 0.3 && error < 0.5) }'
}

main_job() {
  local prefix=$1 name=$2
  "$prefix/bin/phaseline" simulate "$prefix/share/phaseline/configs/sphere.yaml" -o "$name" --quiet
  "$prefix/bin/phaseline" retrieve "$name" -o "$name.tif" --quiet
  "$prefix/bin/phaseline" info "$name.tif" --compare "$name/truth/PMMA" | awk '/^error/ { print $2 }' | expect_error "$name"
}

git clone --quiet "$root" "$work/clone"
cd "$work/clone"
bash -ec "$(block 1)"
python3 -m venv "$work/from-git"
python3 -m venv "$work/from-wheel"
# A compiler cache knows an object by its sources' paths from the build folder, so all builds lie alike.
export CUDAARCHS=${CUDAARCHS:-$(local_architectures)} SKBUILD_BUILD_DIR=build-wheel PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
PATH=$work/from-git/bin:$PATH bash -ec "$(block 2; block 3)"
HOME=$work bash -ec "$(block 4 | sed "1s/\$/ ${CMAKE_ARGS:-}/"; block 5)" >"$work/log" || { tail -40 "$work/log"; exit 1; }
"$work/from-wheel/bin/pip" install dist/plain/*.whl
mv dist/*.deb "$work/phaseline.deb"
mkdir "$work/elsewhere"
cd "$work/elsewhere"
rm -rf "$work/clone"

main_job "$work/.local" cmake-install
for environment in from-git from-wheel; do
  main_job "$work/$environment" "$environment"
  "$work/$environment/bin/python" - <<'PYTHON' | expect_error "$environment, module"
import pathlib, sys, phaseline
assert (pathlib.Path(phaseline.__file__).parent / "py.typed").exists()
images = phaseline.simulate(sys.prefix + "/share/phaseline/configs/sphere.yaml")
print((phaseline.retrieve(images) - images.truth["PMMA"]).std())
PYTHON
done

block 6 >CMakeLists.txt
block 7 >example.cpp
cmake -B example -G Ninja -DCMAKE_PREFIX_PATH="$work/.local" >/dev/null
cmake --build example >/dev/null
example/example | expect_error find_package

dpkg-deb --extract "$work/phaseline.deb" "$work/unpacked"
main_job "$work/unpacked/usr" deb
apt-get install --simulate "$work/phaseline.deb" >/dev/null
depends=$(dpkg-deb --field "$work/phaseline.deb" Depends)
for library in $(objdump -p "$work/unpacked/usr/bin/phaseline" | awk '/NEEDED/ { print $2 }'); do
  package=$(dpkg-query --search "*/$library" | cut -d: -f1 | grep -vE '^lib(32|x32)|-i386|-x32' | head -1)
  [[ " $depends," =~ \ "$package"[\ ,] ]] || { echo "The .deb needs $library, but does not depend on $package"; exit 1; }
done
echo "Every package works. The .deb depends on: $depends"
