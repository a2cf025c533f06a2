add_executable(unit_tests
  analysis_test.cpp
  binary_test.cpp
  budget_test.cpp
  config_test.cpp
  core_test.cpp
  correction_test.cpp
  estimate_test.cpp
  names_test.cpp
  origin_test.cpp
  pace_test.cpp
  record_test.cpp
  stacks_test.cpp
  stats_test.cpp)
target_link_libraries(unit_tests PRIVATE
  gtime_binary gtime_context gtime_core gtime_graph gtime_report GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE
  GTIME_SAMPLES="${PROJECT_SOURCE_DIR}/tests/binaries/samples"
  GTIME_HOLDER="$<TARGET_FILE:holder_library>")
add_dependencies(unit_tests holder_library)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
