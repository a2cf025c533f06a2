# What cmake --install and every package hold. The folders are fixed, since the commands look for
# ../lib, and all is relative, so that an installation can be moved.

install(TARGETS gtime_cli gtime_run DESTINATION bin)
install(TARGETS gtime DESTINATION lib)
# pip install --target drops lib/, so the wheel has a second copy.
install(TARGETS gtime DESTINATION libexec/gtime COMPONENT wheel EXCLUDE_FROM_ALL)

# conda-forge's shared libraries go with the command that needs them. Its compiler gives every binary
# a run path into the toolchain, which CMake takes out only where it has one of its own to change.
cmake_path(GET GTIME_sqlite3_LIBRARY PARENT_PATH shared_libraries)
if(EXISTS ${shared_libraries}/../conda-meta)
  set_target_properties(gtime gtime_cli gtime_run PROPERTIES
    BUILD_RPATH ${shared_libraries}
    INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
  set_target_properties(gtime_cli PROPERTIES INSTALL_RPATH $ORIGIN/../libexec/gtime)
  install(CODE "
    set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
    include([[${CMAKE_CURRENT_LIST_DIR}/install/bundle.cmake]])
    gtime_bundle([[$<TARGET_FILE:gtime_cli>]] libexec/gtime)")
endif()

include(CMakePackageConfigHelpers)
set_target_properties(gtime_timer PROPERTIES EXPORT_NAME timer)
install(DIRECTORY src/include/gtime DESTINATION include)
install(TARGETS gtime_timer EXPORT gtime-config INCLUDES DESTINATION include)
install(EXPORT gtime-config NAMESPACE gtime:: DESTINATION share/cmake/gtime)
write_basic_package_version_file(gtime-config-version.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/gtime-config-version.cmake DESTINATION share/cmake/gtime)

# The man pages and the completions are written by the command itself.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(manuals ${PROJECT_BINARY_DIR}/share)
  add_custom_command(OUTPUT ${manuals}/man/man1/gtime.1
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${manuals}
    COMMAND gtime_cli write-manuals ${manuals}
    DEPENDS gtime_cli
    VERBATIM)
  add_custom_target(gtime_manuals ALL DEPENDS ${manuals}/man/man1/gtime.1)
  install(DIRECTORY ${manuals}/ DESTINATION share)
  # Where Debian's zsh looks within /usr.
  install(DIRECTORY ${manuals}/zsh/site-functions/ DESTINATION share/zsh/vendor-completions)
endif()

install(DIRECTORY docs DESTINATION share/doc/gtime)
install(FILES CHANGELOG.md README.md DESTINATION share/doc/gtime)
install(FILES LICENSE DESTINATION share/doc/gtime RENAME copyright)
install(DIRECTORY examples DESTINATION share/gtime PATTERN __pycache__ EXCLUDE)

# Not in share/doc, which small container images leave out.
get_property(third_party_files GLOBAL PROPERTY GTIME_THIRD_PARTY_FILES)
foreach(runtime libstdc++.a libgcc.a)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime}
    OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND third_party_files ${archive})
endforeach()
install(FILES LICENSE DESTINATION share/licenses/gtime)
install(CODE "
  cmake_policy(VERSION 3.22)
  set(GTIME_REQUIRE_LICENSES ${GTIME_REQUIRE_LICENSES})
  include([[${CMAKE_CURRENT_LIST_DIR}/install/licenses.cmake]])
  include([[${CMAKE_CURRENT_LIST_DIR}/install/source.cmake]])
  gtime_install_licenses([[${PROJECT_BINARY_DIR}/licenses]] share/licenses/gtime
                         [[${third_party_files}]])
  gtime_install_source([[${PROJECT_SOURCE_DIR}]] [[${PROJECT_BINARY_DIR}/licenses]] share/licenses/gtime)")
