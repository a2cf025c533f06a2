#pragma once

// Says in a run that one of its processes loaded AMD's HSA runtime, and launched nothing through
// HIP. Its kernels, if it had any, went past gtime.

#include <filesystem>
#include <string>
#include <string_view>

namespace gtime {

// For the warning about a run that has no launch.
inline constexpr std::string_view kHsaAloneCause =
    "The program loaded AMD's HSA runtime, but launched nothing through HIP. gtime cannot see "
    "kernels that are dispatched through HSA alone, as OpenMP offload and OpenCL do; time those "
    "with rocprofv3 --kernel-trace.";

// It throws nothing if the folder cannot be written.
void leave_hsa_mark(const std::filesystem::path& folder, const std::string& run_id);
bool has_hsa_mark(const std::filesystem::path& folder, const std::string& run_id);

}  // namespace gtime
