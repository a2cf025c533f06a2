gtime_folder(stats STATIC
  SOURCES allocation.cpp busy_time.cpp distribution.cpp estimate.cpp
          histogram.cpp time_series.cpp)

gtime_folder(names STATIC
  SOURCES build_identity.cpp demangle.cpp functor.cpp kernel_kinds.cpp name_parser.cpp name_printer.cpp name_tree.cpp
          operators.cpp python_files.cpp shorten.cpp shown_name.cpp symbol.cpp text.cpp vocabulary.cpp
  USES deps::fmt)
target_link_libraries(gtime_names PRIVATE deps::demangler)

gtime_folder(record/schema STATIC
  SOURCES activity_meter.cpp gpu_sample.cpp incident.cpp library_call.cpp schema.cpp whole_reason.cpp
  USES gtime_stats deps::fmt)
target_compile_definitions(gtime_record_schema PUBLIC GTIME_VERSION="${PROJECT_VERSION}")

gtime_folder(os STATIC
  SOURCES descriptors.cpp files.cpp host.cpp memory_map.cpp own_command.cpp permissions.cpp secrets.cpp
  USES gtime_names gtime_record_schema)

gtime_folder(record/codec STATIC
  SOURCES codec.cpp frames.cpp
  USES gtime_record_schema deps::msgpack deps::xxhash)

gtime_folder(record/folder STATIC
  SOURCES claim.cpp failure.cpp gpu_metrics_file.cpp hsa_mark.cpp quota.cpp rank_slots.cpp
          reader.cpp run_folder.cpp timeline_writer.cpp totals_writer.cpp
  USES gtime_os gtime_record_codec)

gtime_folder(record/journal STATIC
  SOURCES handover.cpp recovery.cpp
  USES gtime_record_folder)

gtime_folder(record/attach INTERFACE USES gtime_record_codec)

gtime_folder(config STATIC
  SOURCES job.cpp name_filter.cpp output_path.cpp settings.cpp torchrun.cpp values.cpp
  USES gtime_os)

gtime_folder(hip_abi INTERFACE USES deps::fmt)

# The shim uses nothing of what follows.
if(NOT GTIME_BUILD_COMMANDS)
  return()
endif()

gtime_folder(binary/elf STATIC
  SOURCES elf_file.cpp input.cpp
  USES deps::elf deps::fmt)

gtime_folder(binary/gpu STATIC
  SOURCES code_object.cpp containers.cpp cubin.cpp decompressor.cpp fatbin.cpp gpu_code.cpp
          inventory.cpp offload_bundle.cpp ptx.cpp runtimes.cpp
  USES gtime_binary_elf gtime_names deps::lz4 deps::msgpack deps::z deps::zstd)

gtime_folder(binary/symbols STATIC
  SOURCES debug_files.cpp debug_info.cpp function_symbols.cpp host_file.cpp machine_code.cpp
          symbolizer.cpp
  USES gtime_binary_elf gtime_names deps::dw deps::z)

gtime_folder(analysis/steps STATIC
  SOURCES exposed_collectives.cpp idle_time.cpp implied_waits.cpp loops.cpp placement.cpp step_choice.cpp
          step_totals.cpp steps.cpp trace.cpp
  USES gtime_record_folder)

gtime_folder(analysis/attribution STATIC
  SOURCES alignment.cpp attribution.cpp backward_causes.cpp stack_samples.cpp torch_stacks.cpp
  USES gtime_analysis_steps)

gtime_folder(analysis/load STATIC
  SOURCES gpu_metrics.cpp gpus.cpp last_period.cpp name_filters.cpp processes.cpp row_cut.cpp
          run.cpp steady_steps.cpp view.cpp
  USES gtime_analysis_attribution gtime_config Threads::Threads)

gtime_folder(analysis/sites STATIC
  SOURCES call_sites.cpp code_owners.cpp module_cache.cpp native_site.cpp operators.cpp
  USES gtime_binary_symbols gtime_record_folder)

gtime_folder(analysis/estimate STATIC
  SOURCES graph_self_time.cpp pooled_readings.cpp row_parts.cpp row_work.cpp run_row.cpp
          time_total.cpp work.cpp
  USES gtime_analysis_load)

gtime_folder(analysis/findings STATIC
  SOURCES findings.cpp gpu_findings.cpp host_findings.cpp kernel_findings.cpp site_weights.cpp
  USES gtime_analysis_load gtime_analysis_sites)

gtime_folder(analysis/summary STATIC
  SOURCES grouping.cpp origin_tree.cpp ranks.cpp summary.cpp utilization.cpp waits.cpp warnings.cpp
  USES gtime_analysis_estimate gtime_analysis_findings)

gtime_folder(report STATIC
  SOURCES advice.cpp busy_text.cpp columns.cpp findings.cpp footer.cpp gpu_metrics.cpp incidents.cpp
          json.cpp labels.cpp markdown.cpp origins_json.cpp outline.cpp rank_text.cpp reading_text.cpp
          steps.cpp table.cpp terminal.cpp text_table.cpp units.cpp waits.cpp work.cpp
  USES gtime_analysis_summary deps::json)

gtime_folder(export STATIC
  SOURCES counters.cpp destination.cpp export.cpp flame.cpp host_slices.cpp launches.cpp
          step_slices.cpp timeline.cpp variants.cpp writer.cpp
          formats/chrome.cpp formats/csv.cpp formats/folded.cpp formats/markdown.cpp
          formats/perfetto.cpp formats/sqlite.cpp
          html/charts.cpp html/flame_tree.cpp html/lead.cpp html/merged_timeline.cpp html/operators.cpp
          html/page.cpp html/ranks.cpp
  USES gtime_report deps::sqlite3 deps::z Threads::Threads)
gtime_embed(export PAGE_MARKUP html/page/page.html)
gtime_embed(export PAGE_STYLE html/page/page.css)
gtime_embed(export PAGE_SCRIPT html/page/basics.js html/page/table.js html/page/charts.js
  html/page/lead.js html/page/operators.js html/page/timeline.js html/page/flame.js html/page/ranks.js html/page/main.js)

gtime_folder(diff STATIC
  SOURCES change.cpp comparison.cpp gate.cpp json.cpp matching.cpp profile.cpp replacements.cpp
          report_file.cpp setup.cpp step_comparison.cpp step_profile.cpp step_text.cpp text.cpp
  USES gtime_report)
