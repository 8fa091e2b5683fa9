# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PHASELINE_BUILD_DIR:-$root/build}

may_use_apt() {
  command -v apt-get >/dev/null && { ((EUID == 0)) || [[ " $(id -nG) " == *" sudo "* ]] || sudo -n true 2>/dev/null; }
}

# Where tools and libraries come from: apt, conda, or system for those that are already there.
if [[ -n ${PHASELINE_PACKAGES:-} ]]; then
  packages=$PHASELINE_PACKAGES
elif may_use_apt; then
  packages=apt
else
  packages=conda
fi

# Makes the conda environment of a file in $build/conda, unless it is there already, and activates it.
use_conda_environment() {
  local file=$1 prefix=$build/conda create activate
  if command -v micromamba >/dev/null; then
    create=(micromamba create --yes)
    activate=(micromamba shell activate --shell bash --prefix)
  elif command -v conda >/dev/null; then
    create=(conda env create --yes)
    activate=(conda shell.posix activate)
  else
    echo "Without apt and root, this needs micromamba or conda on the PATH. Try 'module load miniforge', or install" \
      "micromamba in your home folder. If you have all the libraries, set PHASELINE_PACKAGES=system." >&2
    exit 1
  fi
  if ! cmp --silent "$file" "$prefix/environment.yml"; then
    echo "Installing the packages of $file from conda-forge into $prefix"
    mkdir -p "$build"
    "${create[@]}" --prefix "$prefix" --file "$file" &>"$prefix.log" || { tail -n 30 "$prefix.log" >&2 && exit 1; }
    cp "$file" "$prefix/environment.yml"
  fi
  set +u # The packages' own scripts read variables that are not set.
  eval "$("${activate[@]}" "$prefix")" >/dev/null
  set -u
}

# Installs those of the named Debian or Ubuntu packages that are missing, and says so first.
install_packages() {
  [[ $packages == apt ]] || return 0
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing the missing packages with apt-get: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_packages() {
  [[ $packages != conda ]] || use_conda_environment "$root/environment.yml"
  install_packages g++ cmake ninja-build pkg-config catch2 libboost-dev libcli11-dev libeigen3-dev libfftw3-dev \
    libhdf5-dev libpng-dev libtiff-dev libunistring-dev libxrl-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev \
    libopenmpi-dev libdlpack-dev pybind11-dev python3-dev \
    libblosc-dev libdeflate-dev libgsf-1-dev liblz4-dev liblzf-dev libzstd-dev
}

# The architectures of this machine's GPUs; with none, the oldest, whose PTX runs on all.
local_architectures() {
  local found
  found=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . |
    awk '/^[0-9]+$/ && $1 >= 75' | sort -un | paste -sd';') || true
  echo "${found:-75}"
}

has_gpu() { nvidia-smi -L >/dev/null 2>&1; }

# Builds the named targets, or all, with CUDA wherever there is nvcc. CUDAARCHS chooses other architectures for a
# new build folder, and PHASELINE_CMAKE_FLAGS adds options such as -DPHASELINE_CUDA=OFF.
build_targets() {
  local flags=()
  read -ra flags <<<"-DPHASELINE_CUDA=AUTO ${PHASELINE_CMAKE_FLAGS:-}"
  [[ -f $build/CMakeCache.txt ]] || flags+=(-G Ninja)
  CUDAARCHS=${CUDAARCHS:-$(local_architectures)} cmake -S "$root" -B "$build" "${flags[@]}" | grep '^-- phaseline'
  cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}"
}

# Puts a virtual environment with the named PyPI packages first on the PATH.
use_python_packages() {
  local environment=$build/venv
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  [[ -x $environment/bin/pip ]] || python3 -m venv --system-site-packages "$environment"
  echo "Installing from PyPI into $environment, if missing: $*"
  "$environment/bin/pip" install --quiet --disable-pip-version-check "$@"
  export VIRTUAL_ENV=$environment PATH=$environment/bin:$PATH
}

install_test_packages() {
  install_build_packages
  install_packages ffmpeg libgsf-bin openmpi-bin procps
  install_packages chromium || echo "There is no chromium, so the tests of the reports in a browser will be skipped."
  use_python_packages numpy scipy pytest pint jsonschema pyyaml pillow scikit-image nabu tifffile h5py \
    hdf5plugin nibabel pynrrd tomoscan playwright torch dask matplotlib nbclient ipykernel 'mypy~=1.18.0'
}

# As build_targets, with the Python module for the environment of use_python_packages.
build_with_python() {
  PHASELINE_CMAKE_FLAGS="${PHASELINE_CMAKE_FLAGS:-} -DPHASELINE_PYTHON=ON" build_targets "$@"
}
