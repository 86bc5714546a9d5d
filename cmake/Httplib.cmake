# Makes the target shiftcert_httplib. cpp-httplib's own target would bring in TLS and compression,
# which nothing here uses.

if(TARGET shiftcert_httplib)
  return()
endif()
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
add_library(shiftcert_httplib INTERFACE IMPORTED GLOBAL)
target_include_directories(shiftcert_httplib SYSTEM INTERFACE ${HTTPLIB_INCLUDE_DIR})

# Debian splits the header into declarations and a library, whose options change the classes.
file(STRINGS ${HTTPLIB_INCLUDE_DIR}/httplib.h whole REGEX "^inline Server::Server" LIMIT_COUNT 1)
if(NOT whole)
  find_library(HTTPLIB_LIBRARY cpp-httplib REQUIRED)
  cmake_path(GET HTTPLIB_LIBRARY PARENT_PATH folder)
  file(READ ${folder}/pkgconfig/cpp-httplib.pc description)
  string(REGEX MATCHALL "CPPHTTPLIB_[A-Z_]+" options "${description}")
  target_compile_definitions(shiftcert_httplib INTERFACE ${options})
  target_link_libraries(shiftcert_httplib INTERFACE ${HTTPLIB_LIBRARY})
endif()
