#pragma once

#include "binary/gpu/gpu_code.hpp"
#include "binary/gpu/runtimes.hpp"

namespace gtime::binary {

enum class FileKind { program, shared_library, object, gpu_code };

// The GPU runtimes, libraries and kernels of a binary, as far as they can be told without running
// it.
struct Inventory {
  FileKind kind = FileKind::gpu_code;
  bool is_stripped = false;
  bool is_for_this_machine = true;
  std::vector<std::string> libraries;
  std::vector<RuntimeUse> runtimes;
  GpuCode code;

  bool is_loadable() const { return kind == FileKind::program || kind == FileKind::shared_library; }
};

// Throws BadFile.
Inventory take_inventory(Input& input);

}  // namespace gtime::binary
