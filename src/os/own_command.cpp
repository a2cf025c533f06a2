#include "os/own_command.hpp"

#include "names/text.hpp"
#include "os/host.hpp"
#include "os/secrets.hpp"

namespace gtime {
namespace {

constexpr std::string_view kEndOfArgument("\0", 1);

}  // namespace

OwnCommand::OwnCommand() : at_start_(raw_command_line()) {}

std::vector<std::string> OwnCommand::words(bool keep_arguments) const {
  const std::string now = raw_command_line();
  std::vector<std::string_view> pieces = split(now, kEndOfArgument);
  const bool has_title = now != at_start_ && pieces.size() == 1;
  if (!has_title || !(keep_arguments || is_program_name(pieces.front()))) {
    pieces = split_exactly(at_start_, kEndOfArgument);
    if (pieces.back().empty()) pieces.pop_back();
  }
  const std::vector<std::string> command(pieces.begin(), pieces.end());
  return keep_arguments ? command : with_secrets_masked(command);
}

}  // namespace gtime
