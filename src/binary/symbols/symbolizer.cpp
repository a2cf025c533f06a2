#include "binary/symbols/symbolizer.hpp"

#include <system_error>

#include "binary/symbols/debug_files.hpp"
#include "binary/symbols/debug_info.hpp"

namespace gtime::binary {
namespace {

std::unique_ptr<HostFile> open_file_that_ran(const FileIdentity& identity) {
  auto file = std::make_unique<HostFile>(identity.path);
  const bool is_same = identity.build_id.empty()
                           ? file->input().size() == identity.size_bytes &&
                                 file->modified_unix_ns() == identity.modified_unix_ns
                           : file->build_id() == identity.build_id;
  if (!is_same) throw BadFile("has changed since the run");
  return file;
}

}  // namespace

template <class Step>
void Symbolizer::noting_faults(Step step) {
  try {
    step();
  } catch (const BadFile& error) {
    if (fault_.empty()) fault_ = error.what();
  } catch (const std::system_error& error) {
    const bool is_gone = error.code() == std::errc::no_such_file_or_directory;
    if (fault_.empty()) fault_ = is_gone ? "is gone" : "cannot be read: " + error.code().message();
  }
}

Symbolizer::Symbolizer(const FileIdentity& identity) {
  noting_faults([&] { file_ = open_file_that_ran(identity); });
  if (!file_) {
    debug_file_ = find_by_build_id(identity.build_id);
    if (debug_file_) fault_.clear();
  } else if (!DebugInfo::is_in(*file_)) {
    noting_faults([&] { debug_file_ = find_debug_file(*file_); });
  }
  noting_faults([&] { read_symbols(); });
  HostFile* described = debug_file_ ? debug_file_.get() : file_.get();
  if (described != nullptr && DebugInfo::is_in(*described)) {
    noting_faults([&] { debug_info_ = std::make_unique<DebugInfo>(*described); });
  }
}

Symbolizer::~Symbolizer() = default;

void Symbolizer::read_symbols() {
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
    for (HostFile* file : {file_.get(), debug_file_.get()}) {
      if (file == nullptr) continue;
      for (const ElfFile::Section& section : file->elf().sections()) {
        if (section.header.sh_type != type) continue;
        symbols_.emplace(*file, section);
        return;
      }
    }
  }
}

std::vector<SourceFrame> Symbolizer::frames_at(uint64_t return_address) {
  // What follows a call can belong to the next line, or the next function.
  const uint64_t call = return_address - 1;
  std::string symbol;
  std::vector<SourceFrame> frames;
  if (symbols_) noting_faults([&] { symbol = symbols_->name_at(call); });
  if (debug_info_) noting_faults([&] { frames = debug_info_->frames_at(call, symbol); });
  if (frames.empty()) frames.push_back({.function = function_name_of(symbol)});
  return frames;
}

CodeTraits Symbolizer::traits_at(uint64_t return_address) {
  CodeTraits traits;
  if (file_) noting_faults([&] { traits = read_code_traits(*file_, return_address - 1); });
  return traits;
}

}  // namespace gtime::binary
