if(NOT GTIME_SANITIZE)
  # Much quicker to compile, and these programs mostly wait for the GPU.
  add_compile_options(-O0)
endif()

add_library(e2e_graphs STATIC building.cpp model.cpp nodes.cpp)
# For the headers that these programs share with the simulated driver.
target_include_directories(e2e_graphs PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(e2e_graphs PUBLIC e2e_gpu)

gtime_test_program(graph_scenarios LINKS e2e_main e2e_graphs SOURCES
  busy_gpu_scenarios.cpp
  life_scenarios.cpp
  report_scenarios.cpp
  scenarios.cpp
  special_scenarios.cpp
  tuner_scenarios.cpp
  fixture.cpp)

gtime_test_program(random_graphs LINKS e2e_graphs SOURCES
  generator.cpp
  random_graphs.cpp
  graph_under_test.cpp)
