#!/usr/bin/env bash
# Installs the last commit into clean virtual environments, from a wheel and from a git URL, and
# runs the examples there. It needs python3, git, a C++20 compiler and a package index.
# Usage: tests/packaging/check_python.sh [wheel] [git]
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# try NAME REQUIREMENT
try() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --no-cache-dir --no-compile "$2" pandas
  rm -rf source
  cp -r "$root/examples/python" "$1/examples"
  (cd "$1/examples" && for example in holdout estimates monitoring; do ../bin/python $example.py; done)
  local package
  package=$(echo "$work/$1"/lib/python*/site-packages/shiftcert)
  [[ -f $package/py.typed && -f $package/_native.pyi ]]
  # Whatever it loads must be in the package, or be the compiler's own.
  if ldd "$package"/_native*.so | grep -vF "$package/" |
    grep -vE 'vdso|ld-linux|lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so[.0-9]* => /(usr/)?lib'; then
    echo "$1: the extension needs the libraries above" >&2
    exit 1
  fi
  echo "$1: passed"
}

[[ $# -gt 0 ]] || set -- wheel git
for way in "$@"; do
  case $way in
    wheel)
      git clone --quiet "$root" source
      python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./source
      du -h dist/*.whl
      try wheel dist/*.whl
      ;;
    git) try git "git+file://$root@$(git -C "$root" rev-parse HEAD)" ;;
    *) echo "usage: check_python.sh [wheel] [git]" >&2; exit 2 ;;
  esac
done
