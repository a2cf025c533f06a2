#pragma once

// Tells the user's Python files from everyone else's, by their paths.

#include <string_view>

namespace gtime {

// "torch" for ".../site-packages/torch/nn/linear.py"; empty for a file that is not installed.
std::string_view installed_package_of(std::string_view path);

// "forward" for Linear.forward.
inline std::string_view unqualified_name_of(std::string_view function) {
  return function.substr(function.rfind('.') + 1);
}

// Code that torch.compile generated.
bool is_inductor_file(std::string_view path);

// In the order in which they make a good site.
enum class PythonOwner {
  user,
  package,       // installed, or the script that starts one
  command_line,  // python -c, which looks like any other text given to exec
  machinery,     // a GPU framework, the standard library, or generated code
};
PythonOwner owner_of_python_file(std::string_view path);

enum class PythonActivity {
  other,
  loading_data,  // within a framework's data loader
  serving,       // within a server's loop, where it waits for requests
};
PythonActivity activity_of_frame(std::string_view path, std::string_view function);

}  // namespace gtime
