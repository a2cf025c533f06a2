# One library a folder. What each may use is what it links.
function(gtime_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${name}/)
  add_library(gtime_${name} STATIC ${ARG_SOURCES})
  target_include_directories(gtime_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(gtime_${name} PUBLIC ${ARG_USES})
  set_target_properties(gtime_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

gtime_library(stats
  SOURCES bracket.cpp distribution.cpp histogram.cpp time_series.cpp)

gtime_library(names
  SOURCES demangle.cpp shorten.cpp signature.cpp
  USES deps::fmt deps::iberty)

gtime_library(config
  SOURCES job.cpp name_filter.cpp output_path.cpp settings.cpp values.cpp
  USES gtime_names deps::fmt)

gtime_library(record
  SOURCES codec.cpp files.cpp frames.cpp host.cpp reader.cpp run_folder.cpp schema.cpp
          timeline_writer.cpp totals_writer.cpp
  USES gtime_stats deps::fmt deps::msgpack deps::xxhash)
target_compile_definitions(gtime_record PUBLIC GTIME_VERSION="${PROJECT_VERSION}")

gtime_library(analysis
  SOURCES run.cpp summary.cpp
  USES gtime_config gtime_names gtime_record)

gtime_library(report
  SOURCES footer.cpp json.cpp table.cpp terminal.cpp units.cpp
  USES gtime_analysis deps::json)
