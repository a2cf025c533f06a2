# A script that marks the dynamic symbols NAMES of the 64-bit LIBRARY as hidden, using READELF. No
# linker can: it leaves a hidden symbol out of that table.

set(symbol_bytes 24)
set(visibility_offset 5)
set(hidden "\\002")

execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
                        ${READELF} --wide --sections --relocs --dyn-syms ${LIBRARY}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH " DYNSYM +[0-9a-f]+ ([0-9a-f]+) " section "${listing}")
set(table 0x${CMAKE_MATCH_1})

foreach(name ${NAMES})
  if(listing MATCHES " ${name} [+] ")
    message(FATAL_ERROR "${LIBRARY} uses ${name}, and would get its own instead of the C library's")
  elseif(NOT listing MATCHES "\n *([0-9]+): [^\n]* ${name}\n")
    message(FATAL_ERROR "${LIBRARY} does not export ${name}")
  endif()
  math(EXPR offset "${table} + ${CMAKE_MATCH_1} * ${symbol_bytes} + ${visibility_offset}")
  execute_process(COMMAND printf ${hidden}
                  COMMAND dd of=${LIBRARY} bs=1 seek=${offset} conv=notrunc status=none
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
