# Gives a wheel's build its C++ libraries: the system's own where it has them, and otherwise its
# distribution's packages, unpacked into the build folder without root.

set(missing)

# Notes the Debian package `package` unless `header` is there. Loading a CMake package to see
# whether it works would define its targets for good.
function(shiftcert_want header package)
  find_path(found ${header} PATH_SUFFIXES eigen3 NO_CACHE)
  if(NOT found)
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

shiftcert_want(absl/status/statusor.h libabsl-dev)
shiftcert_want(Eigen/Core libeigen3-dev)
shiftcert_want(boost/math/special_functions/digamma.hpp libboost-dev)
shiftcert_want(hwy/highway.h libhwy-dev)
shiftcert_want(nlohmann/json.hpp nlohmann-json3-dev)
shiftcert_want(openssl/evp.h libssl-dev)
if(NOT missing)
  return()
endif()

set(unpacked ${PROJECT_BINARY_DIR}/debian)
if(NOT EXISTS ${unpacked}/complete)
  message(STATUS "Unpacking these packages, which the system lacks: ${missing}")
  execute_process(COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/unpack.sh ${unpacked} ${missing}
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR
      "shiftcert needs C++ libraries that are not installed, and apt-get could not fetch them. "
      "Debian calls them: ${missing}. Install them with your package manager, or name the prefix "
      "that has them in CMAKE_PREFIX_PATH.")
  endif()
  file(TOUCH ${unpacked}/complete)
endif()
list(PREPEND CMAKE_PREFIX_PATH ${unpacked}/usr)
set(shiftcert_debian_libraries ${unpacked}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
add_link_options(LINKER:-rpath-link,${shiftcert_debian_libraries})
# Debian keeps a few of OpenSSL's headers by architecture.
include_directories(SYSTEM ${unpacked}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
