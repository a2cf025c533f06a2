add_executable(unit_tests
  deferred_stop_test.cpp files_test.cpp polling_test.cpp record_test.cpp results_test.cpp
  stacks_test.cpp timing_test.cpp)
gtime_linked_folders(gtime_graph)
target_link_libraries(unit_tests PRIVATE ${targets} GTest::gtest_main ${CMAKE_DL_LIBS})
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(NOT GTIME_SANITIZE)
  # Much quicker to compile.
  target_compile_options(unit_tests PRIVATE -O0)
endif()

# The rest start no thread.
if(GTIME_SANITIZE STREQUAL "thread")
  return()
endif()
target_sources(unit_tests PRIVATE
  amd_findings_test.cpp
  analysis_test.cpp
  binary_test.cpp
  budget_test.cpp
  concurrency_test.cpp
  config_test.cpp
  correction_test.cpp
  device_queues_test.cpp
  estimate_test.cpp
  front_end_test.cpp
  gpu_metrics_test.cpp
  graph_reports_test.cpp
  hang_detector_test.cpp
  host_waits_test.cpp
  marker_choice_test.cpp
  names_test.cpp
  operators_test.cpp
  origin_test.cpp
  marker_plan_test.cpp
  polled_reading_test.cpp
  reading_bias_test.cpp
  recorded_readings_test.cpp
  replay_sampler_test.cpp
  reported_accuracy_test.cpp
  secrets_test.cpp
  stamp_calibrator_test.cpp
  stamps_test.cpp
  stats_test.cpp
  step_findings_test.cpp
  steps_test.cpp
  stream_queue_test.cpp)
# The rest of their folders is hooks, which would take over this program's calls.
target_sources(unit_tests PRIVATE
  stamp_support_test.cpp ${PROJECT_SOURCE_DIR}/interposer/cuda/stamp_support.cpp
  graph_records_test.cpp ${PROJECT_SOURCE_DIR}/interposer/hip/graph_packets.cpp
  ${PROJECT_SOURCE_DIR}/interposer/hip/record_names.cpp
  completion_handlers_test.cpp ${PROJECT_SOURCE_DIR}/interposer/hip/completion_handlers.cpp)
target_link_libraries(unit_tests PRIVATE gtime_binary_gpu gtime_diff gtime_report deps::zstd)
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_compile_definitions(unit_tests PRIVATE
  GTIME_READINGS="${CMAKE_CURRENT_SOURCE_DIR}/readings"
  GTIME_SAMPLES="${PROJECT_SOURCE_DIR}/tests/binaries/samples"
  GTIME_HOLDER="$<TARGET_FILE:holder_library>")
add_dependencies(unit_tests holder_library)
