# Runs at installation. The LGPL lets a user link the commands anew with another libelf or libdw,
# for which this puts gtime's source in DESTINATION.
function(gtime_install_source source scratch destination)
  set(patterns .ci bench cmake docs examples interposer python scripts src tests tools)
  list(TRANSFORM patterns REPLACE "(.+)" "${source}/\\1/*")
  file(GLOB_RECURSE files RELATIVE ${source} ${patterns})
  list(FILTER files EXCLUDE REGEX "/(__pycache__|[.][a-z]+_cache)/")
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E tar czf ${scratch}/gtime-source.tar.gz --format=gnutar
            CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml ${files}
    WORKING_DIRECTORY ${source}
    COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL ${scratch}/gtime-source.tar.gz DESTINATION ${CMAKE_INSTALL_PREFIX}/${destination})
  file(REMOVE_RECURSE ${scratch})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
