#include "report/work.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/load/gpus.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

std::string format_flops(double flops) {
  constexpr std::array kUnits = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"};
  size_t unit = 0;
  for (; flops >= 999.5 && unit + 1 < kUnits.size(); ++unit) flops /= 1000;
  return fmt::format("{} {}", format_rate(flops), kUnits[unit]);
}

Json rate_json(std::optional<double> rate) {
  return rate ? Json(std::round(*rate * 1e6) / 1e6) : Json();
}

// Such as "rocBLAS and hipBLASLt".
std::string blas_libraries_of(const Run& run) {
  constexpr std::array<std::pair<const char*, const char*>, 3> kLibraries = {
      {{"cublas", "cuBLAS"}, {"rocblas", "rocBLAS"}, {"hipblasLt", "hipBLASLt"}}};
  std::vector<const char*> used;
  for (const auto& library : kLibraries) {
    const auto has_called = [&](const Process& process) {
      return std::ranges::any_of(process.record.library_calls, [&](const auto& call) {
        return call.second.function.starts_with(library.first);
      });
    };
    if (std::ranges::any_of(run.processes, has_called)) used.push_back(library.second);
  }
  return fmt::format("{}", fmt::join(used, " and "));
}

std::string products_text(const Run& run, const Summary& summary) {
  const Work& work = summary.work;
  const Process* process = run.main_process();
  std::string text = blas_libraries_of(run) + " did ";
  if (process != nullptr && work.flops_per_step > 0) {
    text += format_flops(work.flops_per_step) + " a step";
  } else {
    text += format_flops(work.flops);
  }
  if (const std::optional<double> rate = work.tflop_per_s()) {
    const std::optional<double> peak = work.peak_share();
    text += fmt::format(
        ", at {} TFLOP/s{}, in {} of the GPU time", format_rate(*rate),
        peak ? fmt::format(" ({:.0f}% of peak)", 100 * *peak) : "",
        format_share(work.products_ns / std::max(work.products_ns, summary.total_ns.value_or(0))));
  }
  return text;
}

std::string collectives_text(const Run& run, const Work& work) {
  const std::optional<double> bus = work.bus_gb_per_s();
  const std::optional<double> exposed = work.exposed_share();
  return fmt::format(
      "{} had {} GB/s of {} bandwidth{}",
      std::ranges::any_of(gpus_of(run), is_hip) ? "RCCL" : "NCCL",
      format_rate(bus.value_or(*work.algorithm_gb_per_s())), bus ? "bus" : "algorithm",
      exposed ? fmt::format(", and no kernel hid {} of its time", format_share(*exposed)) : "");
}

}  // namespace

void add_work_columns(std::vector<Column>& columns, const Work& all) {
  const auto add = [&](const char* title, std::optional<double> (Work::*figure)() const,
                       std::string (*format)(double), bool is_wanted) {
    const auto cell = [=](const ReportLine& line) {
      const std::optional<double> value = (line.work.*figure)();
      // A call's kernels only share its rate.
      return value && line.mangled.empty() ? format(*value) : "";
    };
    if (is_wanted) columns.push_back({title, cell, true});
  };
  add("TFLOP/s", &Work::tflop_per_s, format_rate, all.flops_ns > 0);
  add("Of peak", &Work::peak_share, format_share, all.peak_ns > 0);
  add("Alg GB/s", &Work::algorithm_gb_per_s, format_rate, all.bytes_ns > 0);
  add("Bus GB/s", &Work::bus_gb_per_s, format_rate, all.bytes_ns > 0);
  add("Exposed", &Work::exposed_share, format_share, all.in_steps_ns > 0);
}

std::vector<std::string> work_texts(const Run& run, const Summary& summary) {
  std::vector<std::string> texts;
  if (summary.work.flops > 0) texts.push_back(products_text(run, summary));
  if (summary.work.bytes_ns > 0) texts.push_back(collectives_text(run, summary.work));
  return texts;
}

Json amount_json(double amount) {
  if (amount <= 0) return nullptr;
  return amount < 0x1p62 ? Json(std::llround(amount)) : Json(amount);
}

Json call_json(const LibraryCall* call) {
  if (call == nullptr) return nullptr;
  const auto known = [](uint64_t size) { return size != 0 ? Json(size) : Json(); };
  const CallSizes& sizes = call->sizes;
  return {{"function", call->function},
          {"text", call_text(*call)},
          {"type", text_or_null(call->type)},
          {"m", known(sizes.m)},
          {"n", known(sizes.n)},
          {"k", known(sizes.k)},
          {"batch", known(sizes.batch)},
          {"flops", known(sizes.flops)},
          {"bytes", known(sizes.bytes)},
          {"ranks", known(sizes.ranks)}};
}

void add_work(Json& object, const Work& work) {
  object["flops"] = amount_json(work.flops);
  object["flops_ns"] = amount_json(work.flops_ns);
  object["tflop_per_s"] = rate_json(work.tflop_per_s());
  object["peak_share"] = rate_json(work.peak_share());
  object["collective_bytes"] = amount_json(work.bytes);
  object["algorithm_gb_per_s"] = rate_json(work.algorithm_gb_per_s());
  object["bus_gb_per_s"] = rate_json(work.bus_gb_per_s());
  object["exposed_share"] = rate_json(work.exposed_share());
}

void add_step_work(Json& steps, const Work& work) {
  if (steps.is_null()) return;
  const auto mean_ns = steps.at("mean_ns").get<double>();
  const bool has_rate = work.flops_per_step > 0 && mean_ns > 0;
  steps["flops"] = amount_json(work.flops_per_step);
  steps["tflop_per_s"] = has_rate ? rate_json(work.flops_per_step / 1e3 / mean_ns) : Json();
  steps["peak_share"] =
      has_rate && !work.lacks_peak ? rate_json(work.step_peak_ns / mean_ns) : Json();
}

}  // namespace gtime
