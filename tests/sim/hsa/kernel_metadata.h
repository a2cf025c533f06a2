#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Reads the MessagePack note in which a code object describes its kernels. The bytes of the
// arguments alone would not do: two ints, or the hidden block counts, look like seconds.
namespace gtime::sim::hsa {

// Reading past the end gives zeros.
class MessageReader {
 public:
  struct Item {
    uint64_t number = 0;
    std::string_view text;
    uint64_t children = 0;  // the items that follow; a map has two for each entry
  };

  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  Item next() {
    const uint64_t tag = big_endian(1);
    if (tag < 0x80) return {.number = tag};
    if (tag < 0x90) return {.children = 2 * (tag - 0x80)};
    if (tag < 0xa0) return {.children = tag - 0x90};
    if (tag < 0xc0) return {.text = take(tag - 0xa0)};
    if (tag >= 0xcc && tag <= 0xd3) return {.number = big_endian(1 << (tag - 0xcc) % 4)};
    if (tag >= 0xd9 && tag <= 0xdb) return {.text = take(big_endian(1 << (tag - 0xd9)))};
    if (tag == 0xdc || tag == 0xdd) return {.children = big_endian(2 << (tag - 0xdc))};
    if (tag == 0xde || tag == 0xdf) return {.children = 2 * big_endian(2 << (tag - 0xde))};
    return {};  // nil, a boolean or a small negative number; the note has no other kind
  }

  void skip(uint64_t items) {
    for (; items > 0 && !rest_.empty(); --items) items += next().children;
  }

  // Reads a map. For each key, the visitor must read or skip the value.
  template <typename Visitor>
  void for_each_key(Visitor visit) {
    for (uint64_t left = next().children / 2; left > 0 && !rest_.empty(); --left) {
      visit(next().text);
    }
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t big_endian(size_t size) {
    uint64_t number = 0;
    for (const char byte : take(size)) number = number << 8 | static_cast<uint8_t>(byte);
    return number;
  }

  std::string_view rest_;
};

inline bool first_argument_is_a_64_bit_value(MessageReader& reader) {
  const uint64_t arguments = reader.next().children;
  if (arguments == 0) return false;
  uint64_t size = 0;
  std::string_view kind;
  reader.for_each_key([&](std::string_view key) {
    const MessageReader::Item value = reader.next();
    reader.skip(value.children);
    if (key == ".size") size = value.number;
    if (key == ".value_kind") kind = value.text;
  });
  reader.skip(arguments - 1);
  return size == sizeof(uint64_t) && kind == "by_value";
}

// Returns the symbols of their descriptors.
inline std::vector<std::string_view> kernels_that_take_a_duration(std::string_view note) {
  std::vector<std::string_view> symbols;
  MessageReader reader(note);
  reader.for_each_key([&](std::string_view section) {
    if (section != "amdhsa.kernels") return reader.skip(1);
    for (uint64_t left = reader.next().children; left > 0; --left) {
      std::string_view symbol;
      bool takes_duration = false;
      reader.for_each_key([&](std::string_view key) {
        if (key == ".symbol") {
          symbol = reader.next().text;
        } else if (key == ".args") {
          takes_duration = first_argument_is_a_64_bit_value(reader);
        } else {
          reader.skip(1);
        }
      });
      if (takes_duration) symbols.push_back(symbol);
    }
  });
  return symbols;
}

}  // namespace gtime::sim::hsa
