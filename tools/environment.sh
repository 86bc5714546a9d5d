# shellcheck shell=bash disable=SC2154,SC2034
# The toolchain and libraries, from environment.yml or else from Debian's packages, and the
# benchmark peers' Python environments.

say() { echo "shiftcert: $*" >&2; }

fail() {
  say "$*"
  exit 2
}

fingerprint() { sha256sum "$1" | cut -c1-12; }

conda_tool() {
  local tool
  for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then echo "$tool" && return 0; fi
  done
  return 1
}

# Installs the conda environment that file $2 describes into folder $1.
install_packages() {
  local tool
  tool=$(conda_tool) || fail "micromamba, mamba or conda is needed to install the dependencies"
  rm -rf "$1"
  if [[ $tool == micromamba ]]; then
    micromamba create --yes --prefix "$1" --file "$2" >&2
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$tool" env create --prefix "$1" --file "$2" >&2
  fi
}

create_conda_environment() {
  say "installing the dependencies into $prefix (once; about 900 MB to download)"
  install_packages "$prefix" "$root/environment.yml"
}

enter_conda_environment() {
  cmake_flags=(-DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$prefix/bin/clang++"
    -DCMAKE_LINKER_TYPE=LLD)
}

# Sets `setup` and its folder `prefix`.
choose_setup() {
  prefix=$cache/env-$(fingerprint "$root/environment.yml")
  setup=debian
  if [[ -f $prefix/.complete ]] || conda_tool >/dev/null; then setup=conda; fi
  setup=${SHIFTCERT_SETUP:-$setup}
  case $setup in
    conda) ;;
    debian) prefix=$cache/debian-$(fingerprint "$root/tools/debian-packages.txt") ;;
    *) fail "SHIFTCERT_SETUP must be conda or debian; got '$setup'" ;;
  esac
}

# A build folder belongs to the set-up that first configured it. The other builds in a subfolder.
choose_build() {
  local owner=conda
  [[ -f $build/environment ]] || return 0
  [[ $(basename "$(cat "$build/environment")") != debian-* ]] || owner=debian
  [[ $owner != "$setup" ]] || return 0
  say "$build belongs to the $owner set-up, so this one uses $build/$setup"
  build=$build/$setup
}

enter_environment() {
  choose_setup
  choose_build
  jobs=${SHIFTCERT_JOBS:-$(nproc)}
  mkdir -p "$cache"
  # The lock keeps two first runs from installing over each other.
  {
    flock 9
    [[ -f $prefix/.complete ]] || { "create_${setup}_environment"; touch "$prefix/.complete"; }
  } 9>"$prefix.lock"
  "enter_${setup}_environment"
  export PATH=$prefix/bin:$cache/bin:$PATH
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache}
  # Without these, ccache passes over every file that uses a precompiled header.
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  export CCACHE_DEPEND=true
}

# Prints the interpreter of a suite's peers, installing them first if need be. Peers that need
# another Python than the project's name it in a python.yml beside their requirements.
peer_python() {
  local requirements=$root/benchmarks/$1/requirements.txt peers
  peers=$cache/peers-$1-$(fingerprint "$requirements")
  if [[ ! -f $peers/.complete ]]; then
    say "installing the peers of the $1 benchmark into $peers"
    if [[ -f $root/benchmarks/$1/python.yml ]]; then
      install_packages "$peers" "$root/benchmarks/$1/python.yml" || fail "could not create $peers"
    else
      python -m venv --clear "$peers" >&2 || fail "could not create $peers"
    fi
    "$peers/bin/pip" install --no-compile --requirement "$requirements" >&2 ||
      fail "could not install the peers"
    touch "$peers/.complete"
  fi
  echo "$peers/bin/python"
}
