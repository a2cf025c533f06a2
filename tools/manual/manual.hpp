#pragma once

// Man pages and shell completions, made from what the commands parse their arguments with.

#include <filesystem>
#include <string>
#include <vector>

#include "common/command_line.hpp"

namespace gtime::manual {

struct Page {
  Command command;
  std::string summary;  // one line

  // "report" for gtime report.
  std::string word() const { return command.name.substr(command.name.rfind(' ') + 1); }
};

struct Manual {
  Page runner;
  Page tool;
  std::vector<Page> subcommands;  // of the tool
};

// "gtime-report" for gtime report.
std::string man_name(const Page& page);
std::string man_page(const Manual& manual, const Page& page);

// Each script completes both programs.
std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);
std::string fish_completion(const Manual& manual);

// Writes them all where man and the shells look within a prefix's share/.
void write_all(const Manual& manual, const std::filesystem::path& share);

// One word for bash, zsh and fish alike, if it has no backslash.
inline std::string shell_word(const std::string& text) {
  return "'" + replaced(text, "'", R"('\'')") + "'";
}

}  // namespace gtime::manual
