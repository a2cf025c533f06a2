#pragma once

// Turns return addresses into functions, files and lines.

#include <optional>

#include "binary/symbols/function_symbols.hpp"
#include "binary/symbols/machine_code.hpp"
#include "binary/symbols/source_frame.hpp"

namespace gtime::binary {

class DebugInfo;

// Identifies the file of a program or library as it was when it ran. The size and the time count
// only where it has no build id.
struct FileIdentity {
  std::string path;
  std::string build_id;
  uint64_t size_bytes = 0;
  int64_t modified_unix_ns = 0;
  auto operator<=>(const FileIdentity&) const = default;
};

// Names the code of one program or library, if its file is still the one that ran. A bad file
// throws nothing: it gives fewer answers, and a fault.
class Symbolizer {
 public:
  explicit Symbolizer(const FileIdentity& identity);
  ~Symbolizer();

  // The call that returns to this address, then those that it was inlined into. Never empty.
  std::vector<SourceFrame> frames_at(uint64_t return_address);
  CodeTraits traits_at(uint64_t return_address);

  // Follows the file's name: "has changed since the run". Empty if all is well, stripped or not.
  const std::string& fault() const { return fault_; }

 private:
  template <class Step>
  void noting_faults(Step step);
  void read_symbols();

  std::unique_ptr<HostFile> file_;
  std::unique_ptr<HostFile> debug_file_;
  std::optional<FunctionSymbols> symbols_;
  std::unique_ptr<DebugInfo> debug_info_;
  std::string fault_;
};

}  // namespace gtime::binary
