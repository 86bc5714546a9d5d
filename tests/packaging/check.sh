#!/usr/bin/env bash
# Builds an outside project against an installation, an archive and a fetched copy of the last commit.
# Usage: ./run exec tests/packaging/check.sh [bounds|training [CMAKE FLAGS]]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Always the same folder, so that ccache remembers earlier checks.
work=${SHIFTCERT_BUILD:-$root/build}/packaging
rm -rf "$work"
trap 'rm -rf "$work"' EXIT
dependencies=$(dirname "$(dirname "$(command -v cmake)")")
# Unoptimised code builds faster, and is packaged alike.
flags=(-DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}")

user_flags=()
case ${1:-bounds} in
  bounds)
    components=bounds
    # Looking for any of these is then an error.
    for package in Torch Arrow Parquet prometheus-cpp OpenSSL hwy nlohmann_json CLI11; do
      user_flags+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
    done
    ;;
  training)
    components="hooks;report"
    flags=(-DSHIFTCERT_PRECOMPILE=ON "${flags[@]}")
    user_flags+=("-DTRAINER=$root/examples/noisy_training/main.cc")
    ;;
  *) echo "usage: check.sh [bounds|training [CMAKE FLAGS]]" >&2; exit 2 ;;
esac

# build SOURCE NAME PREFIX [FLAGS]
build() {
  cmake -S "$1" -B "$work/$2" -G Ninja --no-warn-unused-cli -Wno-dev "${flags[@]}" \
    "-DCMAKE_PREFIX_PATH=$3;$dependencies" "${@:4}" >&2
  cmake --build "$work/$2" --parallel "${SHIFTCERT_JOBS:-$(nproc)}" >&2
}

# try NAME PREFIX [FLAGS]
try() {
  build "$root/tests/packaging/user" "$1" "$2" "${user_flags[@]}" "${@:3}"
  "$work/$1/bound" | grep "at most 0.1637"
  [[ $components == bounds ]] || "$work/$1/train" | grep "grade: certified"
  echo "$1: passed"
}

# Built where FetchContent will put its copy, so that ccache compiles the libraries only once.
library=fetched/_deps/shiftcert
git clone --quiet "$root" "$work/$library-src"
build "$work/$library-src" "$library-build" "" "-DSHIFTCERT_COMPONENTS=$components"
cmake --install "$work/$library-build" --prefix "$work/prefix" >&2
cpack --config "$work/$library-build/CPackConfig.cmake" -B "$work/archive" >&2
rm -rf "$work/fetched"
find "$work/prefix/include" -name internal -prune -o -name '*.h' -printf '#include "%P"\n' |
  sort >"$work/headers.cc"
try installed "$work/prefix" "-DHEADERS=$work/headers.cc"

rm -rf "$work/prefix"
mkdir "$work/unpacked"
tar -xf "$work"/archive/*.tar.gz -C "$work/unpacked" --strip-components 1
try archived "$work/unpacked"

try fetched "" "-DREPOSITORY=file://$root" "-DREVISION=$(git -C "$root" rev-parse HEAD)"
