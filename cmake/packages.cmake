# The target "package": a tarball and a .deb, for the compiler's glibc and later ones.

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dM -E -include features.h -x c++ /dev/null
  OUTPUT_VARIABLE macros)
string(REGEX MATCH "define __GLIBC_MINOR__ ([0-9]+)" macros "${macros}")
set(glibc 2.${CMAKE_MATCH_1})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME gtime-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}-glibc${glibc})
set(CPACK_PACKAGE_CONTACT "The gtime developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Times every CUDA or HIP kernel of an unmodified program")
set(CPACK_PACKAGE_DESCRIPTION
  "gtime-run records how long each GPU kernel of a program takes, and gtime\nshows, compares and exports those runs.")

set(debian_name_of_x86_64 amd64)
set(debian_name_of_aarch64 arm64)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_name_of_${CMAKE_SYSTEM_PROCESSOR}})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc})")
include(CPack)
