# find_package(shiftcert COMPONENTS ...) looks only for what those components link. Without
# COMPONENTS it takes every library that is installed.

include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/Components.cmake)

set(shiftcert_wanted)
foreach(shiftcert_part ${shiftcert_libraries})
  set(shiftcert_${shiftcert_part}_FOUND FALSE)
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/shiftcert-${shiftcert_part}.cmake AND
     (NOT shiftcert_FIND_COMPONENTS OR shiftcert_part IN_LIST shiftcert_FIND_COMPONENTS))
    list(APPEND shiftcert_wanted ${shiftcert_part})
  endif()
endforeach()

foreach(shiftcert_part ${shiftcert_FIND_COMPONENTS})
  if(shiftcert_FIND_REQUIRED_${shiftcert_part} AND NOT shiftcert_part IN_LIST shiftcert_wanted)
    set(shiftcert_FOUND FALSE)
    set(shiftcert_NOT_FOUND_MESSAGE "this installation has no library called '${shiftcert_part}'")
    return()
  endif()
endforeach()

shiftcert_with_needs(shiftcert_wanted ${shiftcert_wanted})
foreach(shiftcert_part ${shiftcert_wanted})
  foreach(shiftcert_package ${shiftcert_${shiftcert_part}_packages})
    find_dependency(${shiftcert_package})
  endforeach()
  if("Torch" IN_LIST shiftcert_${shiftcert_part}_packages AND NOT TARGET shiftcert_libtorch)
    include(${CMAKE_CURRENT_LIST_DIR}/LibTorch.cmake)
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/shiftcert-${shiftcert_part}.cmake)
  set(shiftcert_${shiftcert_part}_FOUND TRUE)
endforeach()
