# shellcheck shell=bash
# Installs what the system tests need. Source setup.sh first.

# shellcheck source=scripts/lib/cross.sh
source "$(dirname "${BASH_SOURCE[0]}")/cross.sh"
# shellcheck source=scripts/lib/old_toolkits.sh
source "$(dirname "${BASH_SOURCE[0]}")/old_toolkits.sh"

# Unpacks Debian's kernel for the virtual machine that tests cgroups. Installing it would change how this machine boots.
provide_kernel() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/gpumatrix/kernel package
  install_packages qemu-system-x86 busybox-static cpio
  if [[ ! -d $folder/boot ]]; then
    as_root apt-get update -qq >&2 || true
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
    say "unpacking $package into $folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$package" >&2 && dpkg-deb --extract ./*.deb . && rm ./*.deb)
  fi
}

# shellcheck disable=SC2154 # setup.sh sets root.
prepare_system_tests() {
  install_packages podman runc buildah mmdebstrap debian-archive-keyring qemu-user systemd file
  if ! command -v docker-compose >/dev/null; then
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/gpumatrix/compose
    if [[ ! -x $folder/bin/docker-compose ]] && command -v micromamba >/dev/null; then
      say "installing docker-compose from conda-forge into $folder"
      micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge docker-compose >&2
    fi
    export PATH=$PATH:$folder/bin
  fi
  if [[ $(uname -m) == x86_64 && $(os_field ID) == debian ]]; then
    say "building for aarch64"
    cross_build
    install_packages g++-11-aarch64-linux-gnu
    provide_old_toolkits
    provide_kernel
    install_packages python3-venv
    "$root/scripts/release"
  fi
}
