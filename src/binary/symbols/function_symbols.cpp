#include "binary/symbols/function_symbols.hpp"

#include "names/demangle.hpp"

namespace gtime::binary {
namespace {

constexpr size_t kLongestFunctionSymbol = 16384;
constexpr uint64_t kMaxHostSymbols = uint64_t{1} << 25;

Region names_of_table(HostFile& file, const ElfFile::Section& table) {
  const std::vector<ElfFile::Section>& sections = file.elf().sections();
  if (table.header.sh_link >= sections.size()) throw Damaged("its symbols have no names");
  return file.region_of(sections[table.header.sh_link]);
}

}  // namespace

FunctionSymbols::FunctionSymbols(HostFile& file, const ElfFile::Section& table)
    : names_(names_of_table(file, table)) {
  constexpr uint64_t kStep = 4096 * sizeof(Elf64_Sym);
  const Region symbols = file.region_of(table);
  const uint64_t count = symbols.size() / sizeof(Elf64_Sym);
  check_limit(count, kMaxHostSymbols, "symbols");
  std::vector<AddressMap<uint32_t>::Entry> functions;
  functions.reserve(count);
  for (uint64_t offset = 0; offset < symbols.size(); offset += kStep) {
    const std::string bytes = symbols.from(offset).head(kStep);
    for (size_t at = 0; at < bytes.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = value_at<Elf64_Sym>(bytes, at);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF) {
        functions.push_back({symbol.st_value, symbol.st_value + symbol.st_size, symbol.st_name});
      }
    }
  }
  name_offsets_ = AddressMap<uint32_t>(std::move(functions));
}

std::string FunctionSymbols::name_at(uint64_t address) {
  const uint32_t* offset = name_offsets_.find(address);
  if (offset == nullptr) return {};
  const std::string bytes = names_.from(*offset).head(kLongestFunctionSymbol);
  return bytes.substr(0, bytes.find('\0'));
}

FunctionName function_name_of(std::string_view symbol) {
  symbol = symbol.substr(0, std::min(symbol.find_first_of(".@", 1), kLongestFunctionSymbol));
  return {demangle(symbol), plain_name(symbol)};
}

}  // namespace gtime::binary
