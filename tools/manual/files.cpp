#include "os/files.hpp"

#include "manual/manual.hpp"

namespace gtime::manual {
namespace {

void write_text(const std::filesystem::path& path, const std::string& text) {
  std::filesystem::create_directories(path.parent_path());
  replace_file(path, text);
}

}  // namespace

void write_all(const Manual& manual, const std::filesystem::path& share) {
  const auto write_page = [&](const Command& command) {
    write_text(share / "man/man1" / (man_name(command) + ".1"), man_page(manual, command));
  };
  for (const Command& command : manual.subcommands) write_page(command);
  for (const Command* program : {&manual.runner, &manual.tool}) {
    write_page(*program);
    // These two shells load the file that is named after the command.
    const std::string& name = program->name;
    write_text(share / "bash-completion/completions" / name, bash_completion(manual));
    write_text(share / "fish/vendor_completions.d" / (name + ".fish"), fish_completion(manual));
  }
  write_text(share / "zsh/site-functions/_gtime", zsh_completion(manual));
}

}  // namespace gtime::manual
