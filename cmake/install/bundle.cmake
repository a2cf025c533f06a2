# Runs at installation. Puts the libraries that PROGRAM needs, other than glibc's, in DESTINATION.
function(gtime_bundle program destination)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)[.]so")
  foreach(library ${libraries})
    # As one file under the name that is asked for, since a wheel cannot hold links.
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} real_file)
    file(INSTALL ${real_file} DESTINATION ${CMAKE_INSTALL_PREFIX}/${destination} RENAME ${name})
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
