#include "stacks/python_stack.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include "base/hash.hpp"
#include "objects/linked_python.hpp"
#include "objects/loaded_object.hpp"
#include "stacks/memory.hpp"
#include "stacks/python_text.hpp"

namespace gtime {
namespace {

constexpr uint8_t kOwnedByGenerator = 1;
constexpr uint8_t kFirstShimOwner = 3;  // such a frame marks an entry from C, and runs no code
constexpr uintptr_t kReferenceTags = 3;
constexpr uint64_t kTypeIsReady = 1 << 12;
constexpr size_t kInstructionBytes = 2;

// The calling thread's own objects, which stand still. CopiedMemory has the same members.
struct OwnMemory {
  template <class T = uintptr_t>
  static T read(uintptr_t address) {
    return peek<T>(address);
  }
  static std::span<const uint8_t> bytes(uintptr_t address, size_t size) {
    return {reinterpret_cast<const uint8_t*>(address), size};
  }
};
constexpr OwnMemory kOwnMemory;

template <class Memory>
PythonText text_of_string(Memory& memory, const PythonLayout& layout, uintptr_t string) {
  const uint32_t state =
      memory.template read<uint32_t>(string + layout.string_state()) >> layout.string.kind_bit;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  uintptr_t data = string + layout.string.other_data;
  if (!is_compact) {
    data = memory.read(data);
  } else if (is_ascii) {
    data = string + layout.string.ascii_data;
  }
  const size_t width = state & 7;
  if (data == 0 || !std::has_single_bit(width)) return {};
  const size_t length = memory.read(string + layout.object_length());
  const size_t kept = std::min(length, PythonText::kMaxCharacters);
  const auto bytes = memory.bytes(data + (length - kept) * width, kept * width);
  return {reinterpret_cast<uintptr_t>(bytes.data()), kept, width};
}

template <class Memory>
std::span<const uint8_t> line_table_of(Memory& memory, const PythonLayout& layout, uintptr_t code) {
  const uintptr_t table = memory.read(code + layout.code.line_table);
  return memory.bytes(table + layout.bytes_data(), memory.read(table + layout.object_length()));
}

uint64_t hash_of_bytes(const uint8_t* bytes, size_t size) {
  const auto word_at = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, bytes + at, sizeof word);
    return word;
  };
  uint64_t hash = mix(0, size);
  if (size < sizeof hash) {
    for (size_t at = 0; at < size; ++at) hash ^= uint64_t{bytes[at]} << (8 * at);
    return hash;
  }
  for (size_t at = 0; at + sizeof hash < size; at += sizeof hash) hash = mix(hash, word_at(at));
  return hash ^ word_at(size - sizeof hash);
}

uint64_t hash_of_ending(const PythonLayout& layout, uintptr_t string) {
  constexpr size_t kHashedBytes = 32;
  const PythonText text = text_of_string(kOwnMemory, layout, string);
  const size_t size = text.length * text.width;
  const size_t hashed = std::min(size, kHashedBytes);
  return mix(string,
             hash_of_bytes(reinterpret_cast<const uint8_t*>(text.data + size - hashed), hashed));
}

// Tells a code object from an earlier one at the same address. From 3.12 each has a serial number.
// Before that its names and lines must do, and the allocator often reuses their addresses too.
uint64_t generation_of_code(const PythonLayout& layout, uintptr_t code) {
  if (layout.code.version != 0) {
    if (const auto version = peek<uint32_t>(code + layout.code.version)) return version;
  }
  constexpr size_t kHashedBytes = 64;
  const std::span<const uint8_t> lines = line_table_of(kOwnMemory, layout, code);
  uint64_t hash = mix(lines.size() << 32, peek<uint32_t>(code + layout.code.first_line));
  hash = mix(hash, hash_of_bytes(lines.data(), std::min(lines.size(), kHashedBytes)));
  hash = mix(hash, hash_of_ending(layout, peek(code + layout.code.file)));
  return mix(hash, hash_of_ending(layout, peek(code + layout.code.qualified_name)));
}

template <class Memory>
uintptr_t bytecode_of_frame(Memory& memory, const PythonLayout& layout, uintptr_t frame,
                            uintptr_t code) {
  const size_t copy = layout.frame.copy_index != 0
                          ? memory.template read<uint32_t>(frame + layout.frame.copy_index)
                          : 0;
  if (copy == 0) return code + layout.code.bytecode;
  // The array has its length first. Another thread may replace it with a longer one, and free it.
  for (;;) {
    const uintptr_t copies = memory.read(code + layout.code.copies);
    const uintptr_t bytecode = memory.read(copies + (1 + copy) * sizeof(uintptr_t));
    if (memory.read(code + layout.code.copies) == copies) return bytecode;
  }
}

// In units of two bytes. It is -1 before the first.
template <class Memory>
int64_t instruction_of_frame(Memory& memory, const PythonLayout& layout, uintptr_t frame,
                             uintptr_t code) {
  if (layout.has_frame_objects())
    return memory.template read<int32_t>(frame + layout.frame.instruction);
  const auto offset = static_cast<int64_t>(memory.read(frame + layout.frame.instruction) -
                                           bytecode_of_frame(memory, layout, frame, code));
  return offset / int64_t{kInstructionBytes};
}

// Nothing for a frame that has yet to start, which Python's own tracebacks leave out too.
template <class Memory>
std::optional<uint32_t> line_of_frame(Memory& memory, const PythonLayout& layout, uintptr_t frame,
                                      uintptr_t code) {
  const int64_t instruction = instruction_of_frame(memory, layout, frame, code);
  const auto first_line = memory.template read<int32_t>(code + layout.code.first_line);
  const std::span<const uint8_t> table = line_table_of(memory, layout, code);
  if (layout.has_frame_objects()) {
    if (instruction < 0) return first_line;
    return line_of_instruction_in_3_10(table, first_line, instruction);
  }
  if (memory.template read<uint8_t>(frame + layout.frame.owner) != kOwnedByGenerator &&
      instruction < memory.template read<int32_t>(code + layout.code.first_traceable)) {
    return std::nullopt;
  }
  return line_of_instruction(table, first_line, instruction);
}

// Visits each frame that runs Python's code, from `frame` outwards, with what it holds as its code.
template <class Memory, class Visit>
void for_each_frame(Memory& memory, const PythonLayout& layout, uintptr_t frame,
                    const Visit& visit) {
  // Freed frames can form a ring.
  constexpr size_t kMaxLinks = 4 * PythonStack::kMaxFrames;
  size_t visited = 0;
  for (size_t step = 0; frame != 0 && visited < PythonStack::kMaxFrames && step < kMaxLinks;
       ++step, frame = memory.read(frame + layout.frame.previous)) {
    if (!layout.has_frame_objects() &&
        memory.template read<uint8_t>(frame + layout.frame.owner) >= kFirstShimOwner) {
      continue;
    }
    ++visited;
    if (const uintptr_t code = memory.read(frame + layout.frame.code) & ~kReferenceTags)
      visit(frame, code);
  }
}

template <class Memory>
void add_frame(Memory& memory, const PythonLayout& layout, uintptr_t frame, uintptr_t code,
               std::vector<PythonFrame>& frames) {
  const auto text_at = [&](uint16_t member) {
    return to_utf8(text_of_string(memory, layout, memory.read(code + member)));
  };
  if (const std::optional<uint32_t> line = line_of_frame(memory, layout, frame, code)) {
    frames.push_back({.file = text_at(layout.code.file),
                      .function = text_at(layout.code.qualified_name),
                      .line = *line});
  }
}

}  // namespace

template <class FindExport>
bool PythonStack::bind(const FindExport& find_export) {
  // As Py_Version has it. 3.10 lacks that, and is the first to have Py_Is.
  constexpr uint64_t kPython310 = 0x030a00f0;
  // A program that embeds Python may hold the copy of this that the library uses.
  if (code_type_ == 0) code_type_ = find_export("PyCode_Type");
  const uintptr_t this_thread_state = find_export("PyGILState_GetThisThreadState");
  if (this_thread_state == 0) return false;

  state_ = PythonState::unreadable;
  const uintptr_t runtime = find_export("_PyRuntime");
  const uintptr_t version = find_export("Py_Version");
  uintptr_t is_finalizing = find_export("Py_IsFinalizing");
  if (is_finalizing == 0) is_finalizing = find_export("_Py_IsFinalizing");
  if (runtime == 0 || is_finalizing == 0 || code_type_ == 0) return true;
  const auto layout = find_python_layout(version != 0                ? peek(version)
                                         : find_export("Py_Is") != 0 ? kPython310
                                                                     : 0,
                                         runtime, code_type_);
  if (!layout) return true;

  state_ = PythonState::read;
  layout_ = *layout;
  this_thread_state_ = reinterpret_cast<void* (*)()>(this_thread_state);
  is_finalizing_ = reinterpret_cast<int (*)()>(is_finalizing);
  return true;
}

PythonStack PythonStack::find() {
  PythonStack python;
  search_objects([&](const LoadedObject& object) {
    if (!python.bind([&](const char* name) { return object.find_export(name); })) return false;
    python.interpreter_ = object.segments();
    return true;
  });
  return python;
}

PythonStack PythonStack::find_linked() {
  PythonStack python;
  python.bind(linked_python_export);
  return python;
}

uintptr_t PythonStack::innermost_frame() const {
  // Until Python has started, another thread may still be relocating its code.
  if ((peek(code_type_ + layout_.type_flags()) & kTypeIsReady) == 0) return 0;
  // Finalizing frees the states of daemon threads, though not their frames, and may begin at any
  // moment. So a pointer from the state is followed only if it had not begun after that was read.
  const auto follow = [&](uintptr_t object, uintptr_t member) -> uintptr_t {
    return object == 0 || is_finalizing_() != 0 ? 0 : peek(object + member);
  };
  auto holder = reinterpret_cast<uintptr_t>(this_thread_state_());
  if (layout_.frame.cframe != 0) holder = follow(holder, layout_.frame.cframe);
  const uintptr_t frame = follow(holder, layout_.frame.current);
  return is_finalizing_() != 0 ? 0 : frame;
}

uint64_t PythonStack::fingerprint() const {
  uint64_t hash = 0;
  for_each_frame(kOwnMemory, layout_, innermost_frame(), [&](uintptr_t frame, uintptr_t code) {
    if (peek(code + layout_.object_type()) != code_type_) return;
    const uint64_t which_code = mix(mix(0, code), generation_of_code(layout_, code));
    // The low half tells one code object's instructions apart, and is all that 3.10 has.
    hash = mix(hash, which_code + peek<uint32_t>(frame + layout_.frame.instruction));
  });
  return hash;
}

std::vector<PythonFrame> PythonStack::frames() const {
  std::vector<PythonFrame> frames;
  for_each_frame(kOwnMemory, layout_, innermost_frame(), [&](uintptr_t frame, uintptr_t code) {
    if (peek(code + layout_.object_type()) == code_type_)
      add_frame(kOwnMemory, layout_, frame, code, frames);
  });
  return frames;
}

uintptr_t PythonStack::thread_state() const {
  return is_finalizing_() != 0 ? 0 : reinterpret_cast<uintptr_t>(this_thread_state_());
}

std::vector<PythonFrame> PythonStack::frames_of(uintptr_t thread_state,
                                                CopiedMemory& memory) const {
  memory.forget();
  const uintptr_t holder =
      layout_.frame.cframe != 0 ? memory.read(thread_state + layout_.frame.cframe) : thread_state;
  // The chain first, which changes fastest.
  std::vector<std::pair<uintptr_t, uintptr_t>> chain;
  for_each_frame(memory, layout_, memory.read(holder + layout_.frame.current),
                 [&](uintptr_t frame, uintptr_t code) { chain.emplace_back(frame, code); });
  const auto type_of = [&](uintptr_t object) {
    return memory.read(object + layout_.object_type());
  };
  std::vector<PythonFrame> frames;
  for (const auto& [frame, code] : chain) {
    if (type_of(code) != code_type_ || type_of(memory.read(code + layout_.code.file)) !=
                                           type_of(memory.read(code + layout_.code.qualified_name)))
      throw BadMemory();
    add_frame(memory, layout_, frame, code, frames);
  }
  // An instruction of other code than the frame's has no line.
  const auto is_torn = [](const PythonFrame& frame) {
    return frame.line == 0 || frame.file.empty();
  };
  if (std::ranges::any_of(frames, is_torn)) throw BadMemory();
  return frames;
}

}  // namespace gtime
