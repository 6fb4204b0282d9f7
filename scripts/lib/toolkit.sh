# shellcheck shell=bash
# Gets a CUDA toolkit, with nvprune, cuobjdump and the static cuRAND, into the user's cache. It installs no driver and
# nothing else system-wide but a host compiler. Needs setup.sh.

own_toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/gpumatrix/toolkit

toolkit_from_conda() {
  local conda=$1
  say "getting CUDA 12.8 from conda-forge with $conda, into $own_toolkit (about 700 MB)"
  "$conda" create --yes --quiet --prefix "$own_toolkit" --override-channels --channel conda-forge \
    cuda-version=12.8 cuda-nvcc-impl cuda-cudart-static cuda-cudart-dev cuda-nvprune cuda-cuobjdump \
    libcurand-static libcurand-dev >&2
}

# The toolkit is in a part of the archive that is seldom enabled, and installing it would bring a driver's
# libraries along. So it is fetched through a source list of our own, and only unpacked.
toolkit_from_distribution() {
  local release component keyring compiler runtime
  release=$(os_field VERSION_CODENAME)
  case $release in
    bookworm) component=non-free keyring=debian compiler=g++-11 runtime=libcudart11.0 ;;
    noble) component=multiverse keyring=ubuntu compiler=g++-12 runtime=libcudart12 ;;
    *) return 1 ;;
  esac
  install_packages "$compiler" || return

  local mirror work=$own_toolkit/download
  # shellcheck disable=SC2016 # apt fills these in
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" 'Component: main' |
    grep -E "/$keyring(-ports)?/?\$|^mirror\+" | head -n 1)
  [[ -n $mirror ]] || return 1
  say "getting the distribution's CUDA toolkit ($component), into $own_toolkit (about 3 GB)"
  mkdir -p "$work/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/$keyring-archive-keyring.gpg] $mirror $release $component" >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User=root)
  "${apt[@]}" update >&2 || return
  (cd "$work" && "${apt[@]}" download nvidia-cuda-toolkit nvidia-cuda-dev libnvvm4 libcurand10 "$runtime" >&2) || return
  local package
  for package in "$work"/*.deb; do
    dpkg -x "$package" "$own_toolkit" || return
  done
  rm -r "$work"

  # The packaged settings and links point at /usr.
  local usr=$own_toolkit/usr libraries
  libraries=$usr/lib/$(uname -m)-linux-gnu
  rm "$usr/lib/nvidia-cuda-toolkit/bin/nvcc.profile"
  cat >"$usr/lib/nvidia-cuda-toolkit/bin/nvcc.profile" <<PROFILE
TOP = $usr
NVVMIR_LIBRARY_DIR = $usr/lib/nvidia-cuda-toolkit/libdevice
PATH += $usr/lib/nvidia-cuda-toolkit/bin:$usr/bin:
INCLUDES += "-I$usr/include"
LIBRARIES =+ \$(_SPACE_) "-L$libraries/stubs" "-L$libraries"
PROFILE
  ln -s lib/cuda/nvvm "$usr/nvvm"
}

# Makes sure that $own_toolkit is there.
provide_toolkit() {
  if [[ -e $own_toolkit/.complete ]]; then
    return
  fi
  mkdir -p "$(dirname "$own_toolkit")"
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda || true)
  if { [[ -n $conda ]] && rm -rf "$own_toolkit" && toolkit_from_conda "$conda"; } ||
    { rm -rf "$own_toolkit" && toolkit_from_distribution; }; then
    touch "$own_toolkit/.complete"
    return
  fi
  die "no CUDA toolkit could be had. Do one of these, and run this again:
  - install micromamba, mamba or conda, and put it on PATH
  - install NVIDIA's toolkit under /usr/local; for scripts/test, set GPUMATRIX_TEST_TOOLKIT to its folder"
}
