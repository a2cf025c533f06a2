#include "config/torchrun.hpp"

#include <array>

#include "config/settings.hpp"

namespace gtime {
namespace {

using Words = std::span<const std::string_view>;

struct TorchrunOption {
  std::string_view flag;
  std::string_view variable;
  std::string TorchrunOptions::*field;
};

constexpr auto kTorchrunOptions = std::to_array<TorchrunOption>(
    {{"--nnodes", "PET_NNODES", &TorchrunOptions::nnodes},
     {"--node-rank", "PET_NODE_RANK", &TorchrunOptions::node_rank},
     {"--rdzv-id", "PET_RDZV_ID", &TorchrunOptions::rdzv_id},
     {"--rdzv-endpoint", "PET_RDZV_ENDPOINT", &TorchrunOptions::rdzv_endpoint},
     {"--master-addr", "PET_MASTER_ADDR", &TorchrunOptions::master_addr},
     {"--master-port", "PET_MASTER_PORT", &TorchrunOptions::master_port}});

constexpr std::string_view kStandalone = "--standalone";
// Every other option takes a value, which must not be taken for the script.
constexpr auto kFlagsWithoutValue =
    std::to_array<std::string_view>({kStandalone, "-m", "--module", "--no-python", "--run-path",
                                     "--use-env", "--virtual-local-rank"});

bool is_torchrun(std::string_view word) {
  if (word.starts_with("-m")) word.remove_prefix(2);
  return file_name_of(word) == "torchrun" || word == "torch.distributed.run" ||
         word == "torch.distributed.launch" || word.ends_with("torch/distributed/run.py") ||
         word.ends_with("torch/distributed/launch.py");
}

// A container's command is often one argument, for sh -c.
std::vector<std::string_view> words_in(std::span<const std::string> command) {
  std::vector<std::string_view> words;
  bool is_script = false;
  for (const std::string_view argument : command) {
    if (is_script) {
      std::ranges::copy(split(argument, " \t\n\\;&"), std::back_inserter(words));
    } else {
      words.push_back(argument);
    }
    is_script = argument.starts_with('-') && !argument.starts_with("--") && argument.ends_with('c');
  }
  return words;
}

// `before` are the words ahead of torchrun, which may set it as env does.
std::optional<std::string_view> variable_for(std::string_view name, Words before,
                                             const char* const* environment) {
  std::optional<std::string_view> value = find_variable(environment, name);
  for (const std::string_view word : before) {
    if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
      value = word.substr(name.size() + 1);
  }
  return value;
}

// Python's argparse takes "--name value" and "--name=value", and any start of the name that fits no
// other. torchrun refuses one that does, so the first match is as good as any.
void read_arguments(Words arguments, TorchrunOptions& options) {
  for (size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    if (!word.starts_with('-') || word.size() < 2 || word == "--") return;
    const bool is_long = word.starts_with("--");
    const std::string flag =
        replaced(std::string(word.substr(0, is_long ? word.find('=') : 2)), "_", "-");
    const auto is_meant = [&](std::string_view name) { return name.starts_with(flag); };
    options.standalone = options.standalone || is_meant(kStandalone);
    if (std::ranges::any_of(kFlagsWithoutValue, is_meant)) continue;
    std::string_view value = word.substr(std::min(word.size(), flag.size() + 1));
    if (flag.size() == word.size() && at + 1 < arguments.size() &&
        !arguments[at + 1].starts_with("--"))
      value = arguments[++at];
    const auto* option = std::ranges::find_if(kTorchrunOptions, is_meant, &TorchrunOption::flag);
    if (option != kTorchrunOptions.end()) options.*option->field = trimmed(value);
  }
}

}  // namespace

std::optional<TorchrunOptions> torchrun_options(std::span<const std::string> command,
                                                const char* const* environment) {
  const std::vector<std::string_view> words = words_in(command);
  const auto program = std::ranges::find_if(words, is_torchrun);
  if (program == words.end()) return std::nullopt;
  const Words before(words.begin(), program);
  TorchrunOptions options;
  for (const TorchrunOption& option : kTorchrunOptions) {
    if (const auto value = variable_for(option.variable, before, environment))
      options.*option.field = trimmed(*value);
  }
  options.standalone = variable_for("PET_STANDALONE", before, environment).value_or("0") != "0";
  read_arguments({program + 1, words.end()}, options);
  return options;
}

}  // namespace gtime
