#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>
#include <vector>

#include "common/shim.hpp"
#include "config/settings.hpp"
#include "top/screen.hpp"

namespace gtime::top {

// conda-forge's ncurses has its own prefix for a default, and looks for 78/xterm where
// distributions have x/xterm. But a "folder" may also be "hex:" and the description itself; see
// terminfo(5).
void offer_host_terminfo() {
  constexpr size_t kMaxDescriptionBytes = 32768;
  const auto variable = [](const char* name) { return find_variable(environ, name).value_or(""); };
  const std::string_view terminal = variable("TERM");
  const std::string_view listed = variable("TERMINFO_DIRS");
  if (terminal.empty() || terminal.find('/') != std::string_view::npos) return;
  const std::string folders =
      fmt::format("{}:{}/.terminfo:{}:/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
                  variable("TERMINFO"), variable("HOME"), listed);
  for (const std::string_view folder : split(folders, ":")) {
    std::ifstream file(fmt::format("{}/{}/{}", folder, terminal.front(), terminal));
    std::vector<unsigned char> description(kMaxDescriptionBytes);
    file.read(reinterpret_cast<char*>(description.data()), kMaxDescriptionBytes);
    description.resize(file.gcount());
    if (description.empty()) continue;
    set_variable("TERMINFO_DIRS", fmt::format("{}{}hex:{:02x}", listed, listed.empty() ? "" : ":",
                                              fmt::join(description, "")));
    return;
  }
}

}  // namespace gtime::top
