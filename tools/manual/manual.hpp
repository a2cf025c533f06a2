#pragma once

// Man pages and shell completions, made from what the commands parse their arguments with.

#include <filesystem>
#include <string>
#include <vector>

#include "common/command_line.hpp"

namespace gtime::manual {

struct Manual {
  Command runner;
  Command tool;
  std::vector<Command> subcommands;  // of the tool
};

// "gtime-report" for gtime report.
std::string man_name(const Command& command);
std::string man_page(const Manual& manual, const Command& command);

// Each script completes both programs.
std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);
std::string fish_completion(const Manual& manual);

// Writes them all where man and the shells look within a prefix's share/.
void write_all(const Manual& manual, const std::filesystem::path& share);

}  // namespace gtime::manual
