# shellcheck shell=bash disable=SC2154
# The environment that builds and tests the Python package.

package_python=

provide_python() {
  if [[ $setup != conda ]]; then
    say "left out, for want of conda-forge's PyTorch: the Python package's tests and examples"
    return 0
  fi
  local folder
  folder=$cache/python-$(fingerprint "$root/python/environment.yml")
  {
    flock 9
    if [[ ! -f $folder/.complete ]]; then
      say "installing the Python package's test environment into $folder (once)"
      install_packages "$folder" "$root/python/environment.yml"
      touch "$folder/.complete"
    fi
  } 9>"$folder.lock"
  package_python=$folder/bin/python
}

# Adds the extension to a build that has been configured.
configure_python() {
  [[ -n $package_python ]] || return 0
  grep -qxF "SHIFTCERT_PYTHON:FILEPATH=$package_python" "$build/CMakeCache.txt" ||
    cmake -U 'nanobind_DIR' -U '*Python_*' "-DSHIFTCERT_PYTHON:FILEPATH=$package_python" "$build" >&2
}
