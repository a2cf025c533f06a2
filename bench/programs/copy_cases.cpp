// Copies and memsets of each kind, in a range for each case. It prints each case's label and size.
// No two cases have the same size, so that a trace tells them apart too.

#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <optional>

#include "support.hpp"

namespace gtime::bench {
namespace {

constexpr const char* kUsage = "copy_cases REPEATS MEBIBYTES...";
constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kSizeStep = 4096;
constexpr size_t kRoomForSteps = kMebibyte;

struct Route {
  std::string name;
  std::optional<CUdeviceptr> from;  // none for a memset
  CUdeviceptr to;
};

std::vector<Route> make_routes(std::vector<char>& pageable) {
  void* pinned = nullptr;
  CUdeviceptr device = 0;
  CUdeviceptr other = 0;
  check(cuMemAllocHost(&pinned, pageable.size()));
  check(cuMemAlloc(&device, pageable.size()));
  check(cuMemAlloc(&other, pageable.size()));
  const auto unified = [](void* address) { return reinterpret_cast<CUdeviceptr>(address); };
  return {{"pinned to device", unified(pinned), device},
          {"device to pinned", device, unified(pinned)},
          {"pageable to device", unified(pageable.data()), device},
          {"device to pageable", device, unified(pageable.data())},
          {"device to device", device, other},
          {"memset", std::nullopt, device}};
}

// Without a stream, by the synchronous call.
void transfer(const Route& route, size_t bytes, CUstream stream) {
  if (stream == nullptr) {
    check(route.from ? cuMemcpy(route.to, *route.from, bytes) : cuMemsetD8(route.to, 1, bytes));
  } else {
    check(route.from ? cuMemcpyAsync(route.to, *route.from, bytes, stream)
                     : cuMemsetD8Async(route.to, 1, bytes, stream));
  }
}

void run_case(const Route& route, size_t mebibytes, size_t bytes, uint64_t repeats,
              CUstream stream) {
  const std::string label = route.name + (stream != nullptr ? ", async, " : ", sync, ") +
                            std::to_string(mebibytes) + " MiB";
  transfer(route, mebibytes * kMebibyte, stream);
  check(cuCtxSynchronize());
  nvtxRangePushA(label.c_str());
  for (uint64_t i = 0; i < repeats; ++i) transfer(route, bytes, stream);
  nvtxRangePop();
  check(cuCtxSynchronize());
  std::printf("{\"label\": \"%s\", \"bytes\": %zu}\n", label.c_str(), bytes);
}

}  // namespace
}  // namespace gtime::bench

int main(int argc, char** argv) {
  using namespace gtime::bench;
  if (argc < 3) exit_with_usage(kUsage);
  const uint64_t repeats = number_or_usage(argv[1], kUsage);
  open_gpu();
  CUstream created = create_stream();
  for (int i = 2; i < argc; ++i) {
    const size_t mebibytes = number_or_usage(argv[i], kUsage);
    std::vector<char> pageable(mebibytes * kMebibyte + kRoomForSteps, 1);
    size_t bytes = mebibytes * kMebibyte;
    for (const Route& route : make_routes(pageable)) {
      for (CUstream stream : {created, CUstream()})
        run_case(route, mebibytes, bytes += kSizeStep, repeats, stream);
    }
  }
}
