# A build with GTIME_SANITIZE.

add_compile_options(-fsanitize=${GTIME_SANITIZE} -fno-sanitize-recover=all -Og -g1
                    -fno-omit-frame-pointer)
add_link_options(-fsanitize=${GTIME_SANITIZE})
# These warn falsely at -Og. The plain build has them.
add_compile_options(-Wno-mismatched-new-delete -Wno-maybe-uninitialized)

# For the commands, whose memory goes when they end. Looking for leaks takes longer than they do.
set(no_leak_check ${PROJECT_BINARY_DIR}/no_leak_check.cpp)
file(CONFIGURE OUTPUT ${no_leak_check} CONTENT "extern \"C\" int __lsan_is_turned_off() { return 1; }\n")
