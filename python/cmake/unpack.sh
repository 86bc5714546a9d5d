#!/usr/bin/env bash
# Unpacks Debian's or Ubuntu's development packages, with the libraries that they link to.
# Usage: unpack.sh FOLDER PACKAGES...
set -euo pipefail

# shellcheck source=tools/fetch.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/fetch.sh"

into=$1
shift
scratch=$into/download
rm -rf "$into"
private_apt "$scratch" update || true
# The names of the rest hold versions, which differ from release to release.
mapfile -t rest < <(private_apt "$scratch" install --simulate --no-install-recommends "$@" 2>&1 |
  awk '$1 == "Inst" && $2 ~ /^lib(absl|boost|hwy)/ { print $2 }')
mapfile -t packages < <(printf '%s\n' "$@" "${rest[@]}" | sort -u)
(cd "$scratch" && private_apt "$scratch" download "${packages[@]}")
for archive in "$scratch"/*.deb; do
  dpkg-deb --extract "$archive" "$into"
done
rm -rf "$scratch"
