#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gtime {

// Open MPI's mpirun gives ranks on other hosts only the variables that it is told to. If `program`
// is that one, this returns `arguments` with a -x for each of gtime's that is set.
std::vector<std::string> with_variables_forwarded(const std::filesystem::path& program,
                                                  std::vector<std::string> arguments);

}  // namespace gtime
