#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that a build needs.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_build_packages
install_packages git dpkg-dev file python3-venv
