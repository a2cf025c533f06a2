#include "stacks/torch_symbols.hpp"

#include <algorithm>
#include <charconv>

#include "names/text.hpp"
#include "objects/loaded_object.hpp"

namespace gtime {
namespace {

// Each call through the dispatcher, and so each that PyTorch's own profiler records, is a call of
// at::_ops::NAME::call.
constexpr std::string_view kOperators = "_ZN2at4_ops";
constexpr std::string_view kAutograd = "_ZN5torch8autograd";
constexpr std::string_view kGeneratedNodes = "_ZN5torch8autograd9generated";

// NAME, if `symbol` is that of `method` in the class NAME within `scope`.
std::string_view class_of(std::string_view symbol, std::string_view scope,
                          std::string_view method) {
  if (!symbol.starts_with(scope)) return {};
  size_t length = 0;
  const char* name = std::from_chars(symbol.begin() + scope.size(), symbol.end(), length).ptr;
  const std::string_view rest(name, symbol.end());
  return length < rest.size() && rest.substr(length).starts_with(method) ? rest.substr(0, length)
                                                                         : std::string_view();
}

std::string_view operator_of(std::string_view symbol) {
  return class_of(symbol, kOperators, "4callE");
}

std::string_view node_of(std::string_view symbol) {
  if (!class_of(symbol, kAutograd, "17evaluate_functionE").empty()) return kAutogradEngine;
  const std::string_view generated = class_of(symbol, kGeneratedNodes, "5applyE");
  return generated.empty() ? class_of(symbol, kAutograd, "5applyE") : generated;
}

// Without measuring the name: the library has 80,000 others, and some are long.
bool may_be_wanted(const char* symbol) {
  return std::strncmp(symbol, kOperators.data(), kOperators.size()) == 0 ||
         std::strncmp(symbol, kAutograd.data(), kAutograd.size()) == 0;
}

}  // namespace

const std::vector<TorchSymbols::Function>& TorchSymbols::functions_of(
    const RawStack::Frame& frame) {
  const std::lock_guard lock(mutex_);
  const std::pair key(frame.module->path, frame.module->modified_unix_ns);
  if (const auto known = functions_.find(key); known != functions_.end()) return known->second;
  std::vector<Function> functions;
  const LinkedObject::Symbols all = frame.object->symbols();
  for (const ElfW(Sym) & symbol : all.entries) {
    const char* name = all.names + symbol.st_name;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
        !may_be_wanted(name) || (operator_of(name).empty() && node_of(name).empty()))
      continue;
    functions.push_back({symbol.st_value, static_cast<uint32_t>(symbol.st_size),
                         static_cast<uint32_t>(&symbol - all.entries.data())});
  }
  std::ranges::sort(functions, {}, &Function::address);
  return functions_[key] = std::move(functions);
}

void TorchSymbols::name_frames(RawStack& stack) {
  for (const RawStack::Frame& frame : stack.native) {
    if (frame.module == nullptr || !file_name_of(frame.module->path).starts_with("libtorch_cpu"))
      continue;
    const std::vector<Function>& functions = functions_of(frame);
    // A return address lies behind its call.
    const auto next = std::ranges::lower_bound(functions, frame.address, {}, &Function::address);
    if (next == functions.begin() || frame.address > next[-1].address + next[-1].size) continue;
    const std::string_view symbol = frame.object->name_of_symbol(next[-1].symbol);
    if (const std::string_view node = node_of(symbol); !node.empty()) {
      stack.autograd_node = node;
      return;
    }
    if (const std::string_view name = operator_of(symbol); !name.empty())
      stack.operators.emplace_back(name);
  }
}

GradModeQuery find_grad_mode_query() {
  uintptr_t address = 0;
  search_objects([&](const LoadedObject& object) {
    address = object.find_export("_ZN3c108GradMode10is_enabledEv");
    return address != 0;
  });
  return reinterpret_cast<GradModeQuery>(address);
}

}  // namespace gtime
