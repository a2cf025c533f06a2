#pragma once

// The programs and libraries of another process. They are read from its memory, since their files
// may be in a container, or replaced since.

#include <elfutils/libdw.h>

#include <map>
#include <memory>

#include "inject/remote_process.hpp"

namespace gtime::inject {

class RemoteObject {
 public:
  // `first` is the mapping of its ELF header.
  RemoteObject(const RemoteProcess& process, const Mapping& first);
  RemoteObject(const RemoteObject&) = delete;
  RemoteObject& operator=(const RemoteObject&) = delete;
  ~RemoteObject();

  uintptr_t bias() const { return bias_; }
  bool is_glibc() const;
  bool is_loader() const;

  struct Symbol {
    uintptr_t address = 0;
    uint64_t size = 0;
  };
  std::optional<Symbol> find_export(std::string_view name) const;

  // The end of a segment's last page belongs to nothing. Gives `bytes` of that, aligned, in a
  // segment with exactly these flags.
  std::optional<uintptr_t> find_padding(uint32_t flags, size_t bytes) const;

  // The first call copies them, which may take milliseconds. Null if it has none.
  Dwarf_CFI* unwind_tables();
  bool has_read_unwind_tables() const { return has_read_tables_; }

 private:
  const Elf64_Phdr* segment_of_type(uint32_t type) const;
  uintptr_t dynamic_entry(int64_t tag) const;
  void read_unwind_tables();

  const RemoteProcess& process_;
  std::string path_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Dyn> dynamic_;
  uintptr_t bias_ = 0;

  bool has_read_tables_ = false;
  std::unique_ptr<char, decltype(&free)> image_{nullptr, free};
  Elf* elf_ = nullptr;
  Dwarf_CFI* tables_ = nullptr;
};

class RemoteObjects {
 public:
  explicit RemoteObjects(const RemoteProcess& process) : process_(process) {}

  // Null for generated code.
  RemoteObject* containing(uintptr_t address);
  // Those of glibc first.
  std::vector<RemoteObject*> libraries();
  // Throws Refusal.
  RemoteObject::Symbol glibc_function(std::string_view name);

 private:
  const RemoteProcess& process_;
  std::map<std::pair<uintptr_t, std::string>, RemoteObject> known_;
};

}  // namespace gtime::inject
