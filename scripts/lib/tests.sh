# shellcheck shell=bash
# Installs what the tests and the linters need.

# shellcheck source=scripts/lib/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
# shellcheck source=scripts/lib/toolkit.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolkit.sh"

# shellcheck disable=SC2034 # The scripts that source this file use the variable.
test_toolkit=${GPUMATRIX_TEST_TOOLKIT:-$cached_toolkit}

prepare_tests() {
  local cross_compiler=g++-aarch64-linux-gnu
  if [[ $(uname -m) == aarch64 ]]; then
    cross_compiler=g++
  fi
  # Since version 22, clang-tidy skips system headers, which makes it four times as fast. Ubuntu 24.04 lacks version 22.
  local tidy=clang-tidy-22
  if [[ $(os_field VERSION_CODENAME) == noble ]]; then
    tidy=clang-tidy-19
  fi
  install_build_packages
  install_packages libgtest-dev libgmock-dev clang-format-19 "$tidy" shellcheck flake8 openssl meson zip \
    git-lfs clang-19 lld-19 patchelf python3-pip python3-pytest python3-pytest-xdist qemu-user "$cross_compiler"
  if [[ -z ${GPUMATRIX_TEST_TOOLKIT:-} ]]; then
    provide_toolkit
  fi
}

prepare_web_tests() {
  npm --prefix "$root" ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
  install_packages curl xz-utils zstd python3-pip
  # Ubuntu has Chromium only as a snap.
  if [[ $(os_field ID) == ubuntu ]]; then
    (cd "$root" && npx playwright install --with-deps chromium) >&2
  else
    install_packages chromium fonts-dejavu-core
  fi
}
