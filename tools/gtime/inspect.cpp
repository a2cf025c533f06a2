#include <fmt/format.h>
#include <unistd.h>

#include "common/command_line.hpp"
#include "common/program.hpp"
#include "gtime/commands.hpp"
#include "inspect/listing.hpp"

namespace gtime {
namespace {

// A name that is no file here is looked up as gtime-run would.
std::filesystem::path find_file(const std::string& name) {
  if (access(name.c_str(), F_OK) == 0) return name;
  try {
    return find_program(name);
  } catch (const CannotRun&) {
    return name;
  }
}

binary::Inventory inventory_of(const std::filesystem::path& path) {
  try {
    binary::Input input(path);
    return binary::take_inventory(input);
  } catch (const binary::BadFile& bad) {
    throw std::runtime_error(fmt::format("{} {}", path.native(), bad.what()));
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(fmt::format("there is too little memory to read {}", path.native()));
  }
}

int run_inspect(const CommandLine& line) {
  if (line.operands.size() != 1) {
    throw BadSetting(fmt::format("name one file; usage: {}", line.command.usage));
  }
  const bool json = wants_json(line);
  const auto architectures = option(line, "arch", "", [](const std::string& text) { return text; });

  const std::filesystem::path path = find_file(line.operands.front());
  const binary::Inventory inventory = inventory_of(path);
  const inspect::Listing listing = inspect::list(path, inventory, line.settings, architectures);
  if (json) {
    inspect::print_json(listing);
  } else {
    inspect::print_table(listing, line.settings.view.full_names, Terminal::of(STDOUT_FILENO));
  }
  print_output("the list");
  return 0;
}

}  // namespace

Command inspect_command() {
  return {
      .name = "gtime inspect",
      .summary = "List the GPU runtime and kernels of a program or library",
      .usage = "gtime inspect [OPTIONS] BINARY",
      .description =
          "Lists the GPU runtime, architectures and kernels of a program or library, without\n"
          "running it. With filters, it lists the kernels that gtime-run would time.",
      .single_settings = {"include", "exclude", "full-names"},
      .options = {{"arch", "LIST", "List only the code for these, such as sm_90 or gfx90a", true},
                  format_option()},
      .run = run_inspect};
}

}  // namespace gtime
