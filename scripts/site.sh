#!/usr/bin/env bash
# Builds the manual into a searchable site in build/site, with the tutorials as they run.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_build_packages
use_python_packages numpy matplotlib h5py ipykernel nbconvert 'mkdocs~=1.6' mkdocs-material
build_with_python phaseline_python

# The pages lie as in the repository, so their links hold in both.
pages=$build/pages
rm -rf "$pages"
mkdir -p "$pages/scripts" "$pages/apps/bench"
cp --recursive "$root"/{README.md,docs,configs,phaseline.hpp,environment.yml,packaging} "$pages"
cp "$root"/scripts/*.sh "$pages/scripts"
cp "$root/apps/bench/cufft_baseline.py" "$pages/apps/bench"
cd "$pages/docs/tutorials"
cp "${PHASELINE_SHARED_DIR:-$root/../shared}"/samples/{hdf5/tooth.h5,radiographs/spider_hair_hologram.tiff} . 2>/dev/null ||
  echo "The reference data is not here, so a tutorial downloads its own."
PYTHONPATH=$build/python jupyter nbconvert --log-level WARN --execute --to markdown ./*.ipynb
find "$pages" -name '*.md' -exec sed -i -E 's/(\]\([^)]*)\.ipynb\)/\1.md)/g' {} +
find . -mindepth 1 -maxdepth 1 ! -name '*.md' ! -name '*_files' -exec rm -r {} +

PHASELINE_PAGES=$pages NO_MKDOCS_2_WARNING=1 mkdocs build --strict --config-file "$root/mkdocs.yml" --site-dir "$build/site"
echo "The manual is in $build/site. Its search needs a server: python3 -m http.server --bind 127.0.0.1 --directory $build/site"
