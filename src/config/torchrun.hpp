#pragma once

#include <optional>
#include <span>
#include <string>

namespace gtime {

// The options of torchrun that say which job a node belongs to, with torchrun's defaults.
struct TorchrunOptions {
  std::string nnodes = "1";  // or MIN:MAX
  std::string node_rank;     // empty if it is not given
  std::string rdzv_id = "none";
  std::string rdzv_endpoint;
  std::string master_addr = "127.0.0.1";
  std::string master_port = "29500";
  bool standalone = false;
};

// Reads them as torchrun does: from PET_ variables, and then from the arguments before its script.
// No value unless `command` runs torchrun or one of its Python modules.
std::optional<TorchrunOptions> torchrun_options(std::span<const std::string> command,
                                                const char* const* environment);

}  // namespace gtime
