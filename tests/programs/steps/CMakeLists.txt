# One program for each vendor that does what its arguments say. steps.cpp lists the words.

add_library(steps_objects OBJECT steps.cpp)
target_link_libraries(steps_objects PRIVATE gtime::timer)
target_compile_definitions(steps_objects PRIVATE GTIME_TIMER_CUDA=0)

gtime_test_program(cuda_steps SOURCES rig_cuda.cpp nvtx.cpp LINKS steps_objects e2e_main e2e_gpu)
gtime_test_program(hip_steps SOURCES rig_hip.cpp
  LINKS steps_objects e2e_main gtime_sim_hip7 gtime_sim_roctx)
foreach(program cuda_steps hip_steps)
  # The tests of call sites read their lines.
  target_compile_options(${program} PRIVATE -g)
  target_link_options(${program} PRIVATE LINKER:--build-id)
endforeach()
