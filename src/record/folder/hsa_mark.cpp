#include "record/folder/hsa_mark.hpp"

#include <fmt/format.h>

#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

// The folder may have been given to another run meanwhile.
std::filesystem::path hsa_mark_file(const std::filesystem::path& folder,
                                    const std::string& run_id) {
  return folder / fmt::format("{}.hsa{}", hash_of_run_id(run_id), kMarkSuffix);
}

}  // namespace

void leave_hsa_mark(const std::filesystem::path& folder, const std::string& run_id) {
  try {
    create_file(hsa_mark_file(folder, run_id), "");
  } catch (const std::system_error&) {
    // The report then lists the usual causes.
  }
}

bool has_hsa_mark(const std::filesystem::path& folder, const std::string& run_id) {
  std::error_code error;
  return std::filesystem::exists(hsa_mark_file(folder, run_id), error);
}

}  // namespace gtime
