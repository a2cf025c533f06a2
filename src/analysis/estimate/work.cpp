#include "analysis/estimate/work.hpp"

#include "names/spellings.hpp"

namespace gtime {
namespace {

constexpr auto kPeakTypes =
    std::to_array<std::string_view>({"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8", "fp4"});

struct CardPeaks {
  std::string_view name;  // how the driver's begins
  std::array<double, kPeakTypes.size()> tflop_per_s;
  // Where it is not 0, a device with fewer is a partition of the card, or another model.
  uint32_t compute_units = 0;
};

// The first that fits counts. A GeForce card is left out: its peak depends on the accumulator.
constexpr auto kCardPeaks = std::to_array<CardPeaks>({
    // clang-format off
    {"NVIDIA B200",           {37,   75,   1100,  2250,  2250,  4500,   4500,   9000}},
    {"NVIDIA H100 NVL",       {60,   60,   417.5, 835.5, 835.5, 1670.5, 1670.5}},
    {"NVIDIA H200 NVL",       {60,   60,   417.5, 835.5, 835.5, 1670.5, 1670.5}},
    {"NVIDIA H100 PCIe",      {51.2, 51.2, 378,   756,   756,   1513,   1513}},
    {"NVIDIA H100 80GB HBM3", {66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}},
    {"NVIDIA H200",           {66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}},
    {"NVIDIA GH200",          {66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}},
    {"NVIDIA A100",           {19.5, 19.5, 156,   312,   312,   0,      624}},
    {"NVIDIA L40S",           {0,    91.6, 183,   362,   362,   733,    733}},
    {"NVIDIA L4",             {0,    30.3, 60,    121,   121,   242,    242}},
    {"NVIDIA A10",            {0,    31.2, 62.5,  125,   125,   0,      250}},
    {"Tesla T4",              {0,    8.1,  0,     65,    0,     0,      130}},
    {"Tesla V100-SXM2",       {7.8,  15.7, 0,     125}},
    {"Tesla V100-PCIE",       {7,    14,   0,     112}},
    {"AMD Instinct MI355X",   {78.6,  157.3, 0,     2516.6, 2516.6, 5033.2, 5033.2, 10066.3}, 256},
    {"AMD Instinct MI350X",   {72.1,  144.2, 0,     2306.9, 2306.9, 4613.7, 4613.7, 9227.5}, 256},
    {"AMD Instinct MI325X",   {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9}, 304},
    {"AMD Instinct MI300X",   {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9}, 304},
    {"AMD Instinct MI300A",   {122.6, 122.6, 490.3, 980.6,  980.6,  1961.2, 1961.2}, 228},
    // Each of its two dies is a device, and an MI250 may be named "MI250X/MI250".
    {"AMD Instinct MI250X",   {47.9,  47.9,  0,     191.5,  191.5,  0,      191.5}, 110},
    {"AMD Instinct MI250X",   {45.3,  45.3,  0,     181,    181,    0,      181}, 104},
    {"AMD Instinct MI250",    {45.3,  45.3,  0,     181,    181,    0,      181}, 104},
    {"AMD Instinct MI210",    {45.3,  45.3,  0,     181,    181,    0,      181}, 104},
    // clang-format on
});

}  // namespace

void Work::merge(const Work& other) {
  for (double Work::*sum :
       {&Work::calls, &Work::flops, &Work::flops_per_step, &Work::timed_flops, &Work::flops_ns,
        &Work::peak_ns, &Work::step_peak_ns, &Work::products_ns, &Work::bytes, &Work::timed_bytes,
        &Work::bytes_ns, &Work::bus_bytes, &Work::in_steps_ns, &Work::exposed_ns})
    this->*sum += other.*sum;
  lacks_peak = lacks_peak || other.lacks_peak;
  lacks_bus_bytes = lacks_bus_bytes || other.lacks_bus_bytes;
}

std::optional<double> peak_tflop_per_s(const Device& device, std::string_view type) {
  const std::string_view name = device.name;
  const auto* card = std::ranges::find_if(kCardPeaks, [&](const CardPeaks& each) {
    return name.starts_with(each.name) &&
           equals_any(name.substr(each.name.size(), 1), {"", " ", "-", "/"}) &&
           (each.compute_units == 0 || each.compute_units == device.multiprocessors);
  });
  const auto* column = std::ranges::find(kPeakTypes, type);
  if (card == kCardPeaks.end() || column == kPeakTypes.end() || holds_any(name, {"MIG"}))
    return std::nullopt;
  const double peak = card->tflop_per_s[column - kPeakTypes.begin()];
  return peak > 0 ? std::optional(peak) : std::nullopt;
}

std::optional<double> bus_factor(const LibraryCall& call) {
  if (equals_any(call.function,
                 {"ncclBroadcast", "ncclReduce", "ncclSend", "ncclRecv", "ncclSendRecv"}))
    return 1;
  if (call.sizes.ranks == 0) return std::nullopt;
  const double others = 1 - 1 / static_cast<double>(call.sizes.ranks);
  if (call.function == "ncclAllReduce") return 2 * others;
  if (equals_any(call.function, {"ncclReduceScatter", "ncclAllGather", "ncclAlltoAll", "ncclGather",
                                 "ncclScatter"}))
    return others;
  return std::nullopt;
}

}  // namespace gtime
