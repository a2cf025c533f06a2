#pragma once

#include <string>
#include <vector>

namespace gtime {

// This process's command line. It must be made before main, since a program that sets its title
// writes over the arguments.
class OwnCommand {
 public:
  OwnCommand();

  // The title, if the process has set one by now, or else the command that it started with. Unless
  // `keep_arguments`, secrets are masked, and a title counts only if it is one word.
  std::vector<std::string> words(bool keep_arguments) const;

 private:
  std::string at_start_;
};

}  // namespace gtime
