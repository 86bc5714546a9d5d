# shellcheck shell=bash disable=SC2154,SC2034
# The set-up for machines without a conda-family tool: the packages of debian-packages.txt and all
# that they depend on, unpacked into the cache. It needs no root and installs nothing system-wide.

is_debian_12() {
  grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release &&
    [[ $(dpkg --print-architecture) == amd64 ]]
}

# Unpacks the packages into the folder $1, with $2 for the downloads.
unpack_debian_system() {
  local system=$1 scratch=$2 packages archive
  mapfile -t packages <"$root/tools/debian-packages.txt"
  private_apt "$scratch" update || true
  private_apt "$scratch" install --download-only --yes --no-install-recommends "${packages[@]}" ||
    fail "could not download Debian's packages"
  mkdir -p "$system/usr/lib"
  ln -s usr/lib "$system/lib"
  # A C library works only with its own loader, and programs start with the machine's.
  rm "$scratch"/cache/archives/libc6_*.deb
  for archive in "$scratch"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" |
      tar --extract --directory "$system" --keep-directory-symlink --no-same-owner \
        --no-same-permissions
  done
}

# Does what installing would have done, so that the packages work from the folder $1.
link_debian_system() {
  local system=$1 link file
  while read -r link; do
    ln -sfn "$system$(readlink "$link")" "$link"
  done < <(find "$system" -type l -lname '/*')
  # Ninja shortens lib/gcc/../../include without following lib, and would rebuild all every time.
  ln -s usr/include "$system/include"
  while read -r file; do
    mkdir -p "$system${file%/*}"
    ln -sf "$file" "$system$file"
  done < <(dpkg-query --listfiles libc6:amd64 | grep -E '^/lib(64|/x86_64-linux-gnu)/.*\.so')
  ln -s "$system"/usr/lib/lib*.so.* "$system/usr/lib/x86_64-linux-gnu"
  ln -s openblas-pthread/lib{blas.so.3,lapack.so.3,openblas.so.0} "$system/usr/lib/x86_64-linux-gnu"
}

# In C++20, Clang rejects two lines of LibTorch 1.13 that use a vector of a type not yet defined.
mend_libtorch() {
  sed --in-place -e 's/^  explicit ListImpl(list_type /  template <class T> explicit ListImpl(T /' \
    -e 's/return &list.impl_->list\[0\];/return list.impl_->list.data();/' \
    "$1/usr/include/ATen/core/List.h"
}

create_debian_environment() {
  is_debian_12 || fail "the dependencies come from micromamba, mamba or conda, or else from the" \
    "packages of Debian 12 on x86-64; this machine is not Debian 12, so it needs one of those tools"
  say "unpacking Debian's packages into $prefix (once; about 370 MB to download)"
  rm -rf "$prefix"
  unpack_debian_system "$prefix/system" "$prefix/download"
  link_debian_system "$prefix/system"
  mend_libtorch "$prefix/system"
  rm -rf "$prefix/download"
  # Only the build tools go on PATH, not the Perl, Python and tar that came with them.
  mkdir "$prefix/bin"
  ln -s ../system/usr/bin/{ar,ccache,cmake,cpack,ctest,ninja,ranlib} \
    ../system/usr/lib/llvm-19/bin/{clang,clang++,ld.lld} "$prefix/bin"
}

# Through the environment, so that these reach whatever `./run exec` builds too.
enter_debian_environment() {
  local system=$prefix/system
  export CC=$prefix/bin/clang CXX=$prefix/bin/clang++
  export CFLAGS="--sysroot=$system ${CFLAGS:-}" CXXFLAGS="--sysroot=$system ${CXXFLAGS:-}"
  export LDFLAGS="-fuse-ld=lld ${LDFLAGS:-}"
  export CMAKE_PREFIX_PATH=$system/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export LD_LIBRARY_PATH=$system/usr/lib/x86_64-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  say "using Debian's packages (LibTorch 1.13). They have no Arrow, so shiftcert::io, the commands" \
    "estimate, certify, backtest, audit and serve, and their tests are left out. So are the" \
    "linters, benchmarks, sanitizers and fuzzer, the demo's live metrics and the Python" \
    "package's tests."
  cmake_flags=(-Wno-dev -DSHIFTCERT_WITH_ARROW=OFF)
}
