#pragma once

// The arithmetic and the communication that launches did, by the sizes of their library calls.

#include <optional>

#include "record/schema/schema.hpp"

namespace gtime {

// The rates are of the launches that have both a size and a time.
struct Work {
  double calls = 0;

  double flops = 0;
  double flops_per_step = 0;
  double timed_flops = 0;
  double flops_ns = 0;  // the time of those
  double peak_ns = 0;   // what they would take at their cards' peaks
  double step_peak_ns = 0;
  double products_ns = 0;  // with an estimate for sizes that were never timed
  bool lacks_peak = false;

  double bytes = 0;
  double timed_bytes = 0;
  double bytes_ns = 0;
  double bus_bytes = 0;
  bool lacks_bus_bytes = false;
  // Of collectives in the main process's steps: their time, and what no other kernel hides.
  double in_steps_ns = 0;
  double exposed_ns = 0;

  void merge(const Work& other);
  std::optional<double> tflop_per_s() const { return ratio(timed_flops / 1e3, flops_ns); }
  std::optional<double> peak_share() const { return ratio(peak_ns, lacks_peak ? 0 : flops_ns); }
  std::optional<double> algorithm_gb_per_s() const { return ratio(timed_bytes, bytes_ns); }
  std::optional<double> bus_gb_per_s() const {
    return ratio(bus_bytes, lacks_bus_bytes ? 0 : bytes_ns);
  }
  std::optional<double> exposed_share() const { return ratio(exposed_ns, in_steps_ns); }

 private:
  static std::optional<double> ratio(double part, double whole) {
    return whole > 0 ? std::optional(part / whole) : std::nullopt;
  }
};

// Without sparsity, as the data sheets give it. No value for a card or a type that is unknown.
std::optional<double> peak_tflop_per_s(const Device& device, std::string_view type);

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines them.
std::optional<double> bus_factor(const LibraryCall& call);

}  // namespace gtime
