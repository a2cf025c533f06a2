# A preloaded library's thread variables are in the static block: one instruction to reach.
add_compile_options(-ftls-model=initial-exec)

gtime_folder(objects OBJECT
  SOURCES build_id.cpp exports.cpp fork_delay.cpp linked_object.cpp loaded_object.cpp
  USES deps::fmt Threads::Threads)

gtime_folder(loader OBJECT
  SOURCES dependencies.cpp dlsym.cpp dlsym_entry.S examined.cpp hook.cpp link_chain.cpp
          real_symbols.cpp rebind.cpp routes.cpp
  USES gtime_objects ${CMAKE_DL_LIBS})
# A sanitizer calls dlsym while it starts, before instrumented code can run. Without inlining,
# the loader would call instrumented copies of the standard library's templates.
foreach(target gtime_loader gtime_objects)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -O2)
  set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()

gtime_folder(context OBJECT
  SOURCES known_paths.cpp module_map.cpp native_stack.cpp open_ranges.cpp
          python_layout.cpp python_stack.cpp python_text.cpp stack_book.cpp thread_stacks.cpp
          timer_ranges.cpp
  USES gtime_loader gtime_record_schema Threads::Threads)

gtime_folder(core OBJECT
  SOURCES accountant.cpp activity_meter.cpp announcer.cpp audit.cpp budget.cpp captures.cpp
          catalog.cpp context.cpp corrector.cpp crowding.cpp device_clock.cpp drainer.cpp
          event_pool.cpp launch_path.cpp ledger.cpp lookout.cpp manners.cpp markers.cpp origin.cpp outbox.cpp
          overhead_meter.cpp pair_reader.cpp publisher.cpp queue_watch.cpp range_tree.cpp
          replay_reader.cpp run_entry.cpp sample_keeper.cpp sampler.cpp session.cpp site_cache.cpp
          startup.cpp stream_scout.cpp stream_turn.cpp teardown.cpp tick_clock.cpp tracker.cpp
          trail.cpp transfer.cpp window.cpp worker.cpp
  USES gtime_config gtime_context gtime_record_folder gtime_stats Threads::Threads)

gtime_folder(graph OBJECT
  SOURCES copy.cpp gate.cpp idle.cpp layout.cpp pace.cpp registry.cpp replay.cpp roster.cpp
          tracked.cpp twin.cpp updates.cpp
  USES gtime_core)

gtime_folder(hooks INTERFACE USES gtime_graph gtime_loader)

# A hook inlines all that it can see, which should be the launch path and no more.
set_source_files_properties(cuda/hooks.cpp hip/hooks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(GTIME_CUDA)
  gtime_folder(cuda OBJECT
    SOURCES driver.cpp graph_copier.cpp graph_reader.cpp handle_names.cpp hooks.cpp nvtx.cpp
            nvtx_names.cpp transfer_hooks.cpp unknown_calls.cpp
    USES gtime_core gtime_hooks deps::cuda_headers)
  # Shows every ABI of each driver function under its own name.
  target_compile_definitions(gtime_cuda PUBLIC __CUDA_API_VERSION_INTERNAL)
endif()

if(GTIME_HIP)
  gtime_folder(hip OBJECT
    SOURCES graph_reader.cpp graph_updates.cpp hooks.cpp last_error.cpp roctx.cpp runtime.cpp
            stream_book.cpp transfer_hooks.cpp
    USES gtime_hooks gtime_hip_abi)
endif()

gtime_folder(process OBJECT
  SOURCES life.cpp terminate.cpp unload.cpp
  USES gtime_core gtime_loader)

# Links the shim into the build's `folder`, with any further sources. It has the vendors for which
# GTIME_CUDA and GTIME_HIP are true where it is called.
function(gtime_shim target folder)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${target} SHARED ${here}/vendors.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE
    gtime_context gtime_core gtime_graph gtime_loader gtime_objects gtime_process)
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
endfunction()
gtime_shim(gtime lib)
