# Install rules for the components that are being built, and the archive that CPack makes of them.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shiftcert)
set(data_folder ${CMAKE_INSTALL_DATADIR}/shiftcert)

foreach(name ${shiftcert_libraries})
  set(target shiftcert_${name})
  if(NOT TARGET ${target})
    continue()
  endif()
  get_target_property(folder ${target} SOURCE_DIR)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT shiftcert-${name} ARCHIVE COMPONENT ${name}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE COMPONENT ${name})
  install(EXPORT shiftcert-${name} NAMESPACE shiftcert:: DESTINATION ${package_folder}
          COMPONENT ${name})
endforeach()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/shiftcert-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/shiftcert-config.cmake ${PROJECT_BINARY_DIR}/shiftcert-config-version.cmake
              cmake/Components.cmake cmake/LibTorch.cmake cmake/StringAbi.cmake
        DESTINATION ${package_folder} COMPONENT core)

if(TARGET shiftcert_report)
  install(FILES report/schema/certificate.schema.json DESTINATION ${data_folder} COMPONENT report)
endif()
if(TARGET shiftcert_metrics)
  install(DIRECTORY metrics/grafana metrics/prometheus DESTINATION ${data_folder} COMPONENT metrics)
endif()
if("cli" IN_LIST shiftcert_built)
  set_target_properties(shiftcert PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS shiftcert RUNTIME COMPONENT cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
      shiftcert-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git" "/build/")
  include(CPack)
endif()
