# The shim's folders, lowest first. docs/internals/architecture.md says what each is for.

# A preloaded library's thread variables are in the static block: one instruction to reach.
add_compile_options(-ftls-model=initial-exec)

gtime_folder(objects OBJECT
  SOURCES build_id.cpp exports.cpp fork_delay.cpp linked_object.cpp linked_python.cpp
          loaded_object.cpp
  USES deps::fmt Threads::Threads)

gtime_folder(loader OBJECT
  SOURCES asan_options.cpp dependencies.cpp dl_entries.S dlopen.cpp dlsym.cpp examined.cpp
          hook.cpp kept_libraries.cpp link_chain.cpp real_symbols.cpp rebind.cpp routes.cpp
  USES gtime_objects ${CMAKE_DL_LIBS})
# A sanitizer calls dlsym while it starts, before instrumented code can run. Without inlining,
# the loader would call instrumented copies of the standard library's templates.
foreach(target gtime_loader gtime_objects)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -O2)
  set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()

gtime_folder(base OBJECT
  SOURCES file_thread.cpp log.cpp polling_thread.cpp threads.cpp tick_clock.cpp
  USES gtime_os Threads::Threads)

gtime_folder(vendor OBJECT
  SOURCES handle_names.cpp open_captures.cpp transfer.cpp
  USES gtime_base)

gtime_folder(startup OBJECT
  SOURCES startup.cpp
  USES gtime_config gtime_record_folder gtime_vendor)

gtime_folder(results OBJECT
  SOURCES id_registry.cpp journal.cpp result_buffer.cpp warning_log.cpp
  USES gtime_config gtime_record_journal gtime_vendor)

gtime_folder(ranges OBJECT
  SOURCES open_ranges.cpp range_tree.cpp timer_ranges.cpp window.cpp
  USES gtime_results)

gtime_folder(stacks OBJECT
  SOURCES capture_origins.cpp copied_memory.cpp module_map.cpp native_stack.cpp native_stack_cache.cpp
          python_layout.cpp python_stack.cpp python_text.cpp stack_table.cpp thread_stacks.cpp
          torch_symbols.cpp
  USES gtime_objects gtime_vendor)

gtime_folder(correction OBJECT
  SOURCES bracket.cpp calibrator.cpp corrector.cpp device_clock.cpp front_end.cpp
          node_correction.cpp poll_latency.cpp reading_bias.cpp replay_delays.cpp
          stamp_calibrator.cpp
  USES gtime_vendor)

gtime_folder(markers OBJECT
  SOURCES deferred_stop.cpp device_queues.cpp event_pool.cpp host_waits.cpp marker_choice.cpp
          polling_switch.cpp queued_markers.cpp stamp_rings.cpp stamps.cpp stream_lock.cpp
  USES gtime_correction gtime_results)

gtime_folder(timing OBJECT
  SOURCES concurrency.cpp context.cpp event_clock.cpp launch_reader.cpp replay_reader.cpp
          replay_weights.cpp stream_queue.cpp timestamp_reader.cpp
  USES gtime_markers)

gtime_folder(sampling OBJECT
  SOURCES budget.cpp hook_timer.cpp overhead_meter.cpp sampler.cpp strata.cpp
  USES gtime_results)

gtime_folder(hang OBJECT
  SOURCES hang_detector.cpp idle_stream_probe.cpp launch_history.cpp progress_events.cpp
          progress_tracker.cpp
  USES gtime_timing)

gtime_folder(drain OBJECT
  SOURCES call_ring.cpp drain_thread.cpp overhead_controller.cpp thread_buffer.cpp
  USES gtime_hang gtime_sampling)

gtime_folder(attached OBJECT
  SOURCES attach_file.cpp attach_server.cpp attached_run.cpp
  USES gtime_ranges gtime_record_attach gtime_startup)

gtime_folder(writer OBJECT
  SOURCES join_run.cpp pause_watcher.cpp print_incident.cpp run_files.cpp run_writer.cpp
  USES gtime_attached gtime_drain)

gtime_folder(lookup OBJECT
  SOURCES context_manager.cpp launch_cache.cpp origin.cpp stream_table.cpp
  USES gtime_drain gtime_ranges gtime_stacks gtime_startup)

gtime_folder(trace OBJECT
  SOURCES call_tracer.cpp python_sampler.cpp
  USES gtime_lookup)

gtime_folder(session OBJECT
  SOURCES session.cpp teardown.cpp thread_state.cpp
  USES gtime_trace gtime_writer)

gtime_folder(launch OBJECT
  SOURCES launch_markers.cpp launch_scope.cpp other_commands.cpp previous_launch.cpp
  USES gtime_session)

gtime_folder(graph OBJECT
  SOURCES clone.cpp graph_counters.cpp idle_context.cpp instrumented_graph.cpp instrumenter.cpp
          launch_order.cpp layout.cpp marker_plan.cpp pairing.cpp registry.cpp replay.cpp
          replay_sampler.cpp run_order.cpp tracked_graph.cpp updates.cpp
  USES gtime_launch)

gtime_folder(hooks INTERFACE USES gtime_graph gtime_loader)

gtime_folder(blas OBJECT
  SOURCES products.cpp
  USES gtime_hooks)

# A hook inlines all that it can see, which should be the launch path and no more.
set_source_files_properties(cuda/hooks.cpp hip/hooks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(GTIME_CUDA)
  gtime_folder(cuda OBJECT
    SOURCES driver.cpp graph_editor.cpp graph_reader.cpp hooks.cpp nvtx.cpp nvtx_names.cpp
            stamp_kernels.cpp stamp_support.cpp transfer_hooks.cpp unknown_calls.cpp
    USES gtime_hooks deps::cuda_headers)
  # Shows every ABI of each driver function under its own name.
  target_compile_definitions(gtime_cuda PUBLIC __CUDA_API_VERSION_INTERNAL)

  gtime_folder(cublas OBJECT
    SOURCES hooks.cpp lt_hooks.cpp types.cpp
    USES gtime_blas)
endif()

if(GTIME_HIP)
  gtime_folder(hip OBJECT
    SOURCES completion_handlers.cpp graph_packets.cpp graph_reader.cpp graph_signals.cpp
            graph_updates.cpp hooks.cpp last_error.cpp record_names.cpp roctx.cpp runtime.cpp
            stream_registry.cpp stream_teardown.cpp tracer.cpp transfer_hooks.cpp
    USES gtime_hooks gtime_hip_abi)

  gtime_folder(rocblas OBJECT
    SOURCES hooks.cpp lt_hooks.cpp types.cpp
    USES gtime_blas)
endif()

# RCCL has its names too.
gtime_folder(nccl OBJECT
  SOURCES group.cpp hooks.cpp
  USES gtime_hooks)

gtime_folder(process OBJECT
  SOURCES child_environment.cpp late_start.cpp lifecycle.cpp pointer_swap.cpp unload.cpp
  USES gtime_loader gtime_session)

# Links the shim into the build's `folder`, with any further sources. It has the vendors for which
# GTIME_CUDA and GTIME_HIP are true where it is called.
function(gtime_shim target folder)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${target} SHARED ${here}/vendors.cpp ${here}/loader/musl_guard.S ${ARGN})
  # An object library's code comes only to what names it.
  gtime_linked_folders(gtime_blas)
  target_link_libraries(${target} PRIVATE ${targets} gtime_nccl gtime_process)
  if(GTIME_CUDA)
    target_link_libraries(${target} PRIVATE gtime_cublas)
  endif()
  if(GTIME_HIP)
    target_link_libraries(${target} PRIVATE gtime_rocblas)
  endif()
  foreach(vendor CUDA HIP)
    if(GTIME_${vendor})
      string(TOLOWER gtime_${vendor} objects)
      target_link_libraries(${target} PRIVATE ${objects})
    else()
      target_compile_options(${target} PRIVATE -UGTIME_${vendor} -DGTIME_${vendor}=0)
    endif()
  endforeach()
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${here}/exports.map
    LINKER:--exclude-libs,ALL LINKER:-z,nodelete LINKER:-z,now LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LINK_DEPENDS ${here}/exports.map)
  gtime_link_standalone(${target})
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} -DLIBRARY=$<TARGET_FILE:${target}>
            "-DNAMES=stdin;__libc_start_main" -P ${PROJECT_SOURCE_DIR}/cmake/hide_symbols.cmake
    VERBATIM)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_custom_command(TARGET ${target} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:${target}>
              -P ${PROJECT_SOURCE_DIR}/cmake/mark_abi_version.cmake
      VERBATIM)
  endif()
endfunction()
gtime_shim(gtime lib)
