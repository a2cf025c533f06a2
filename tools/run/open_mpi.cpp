#include "run/open_mpi.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "config/settings.hpp"

namespace gtime {
namespace {

// Empty if it cannot be run.
std::string output_of(std::vector<const char*> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  command.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawn(&child, command.front(), &actions, nullptr,
                                const_cast<char**>(command.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> buffer;
  for (ssize_t got = 0; (got = read(ends[0], buffer.data(), buffer.size())) > 0;)
    output.append(buffer.data(), got);
  close(ends[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return output;
}

// mpirun refuses -x beside the parameter mca_base_env_list, which any of its files may set.
bool takes_x(const std::filesystem::path& program, const std::vector<std::string>& arguments) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(program, error);
  const auto may_set_list = [](const std::string& word) {
    return word.find("mca_base_") != std::string::npos || word.ends_with("-tune") || word == "-am";
  };
  if ((real.filename() != "orterun" && real.filename() != "mpirun") ||
      std::ranges::any_of(arguments, may_set_list))
    return false;
  const std::string parameters =
      output_of({(real.parent_path() / "ompi_info").c_str(), "--parsable", "--param", "mca", "base",
                 "--level", "9"});
  return parameters.find(":param:") != std::string::npos &&
         parameters.find("mca_base_env_list:value:") ==
             parameters.find("mca_base_env_list:value:\n");
}

}  // namespace

std::vector<std::string> with_variables_forwarded(const std::filesystem::path& program,
                                                  std::vector<std::string> arguments) {
  if (!takes_x(program, arguments)) return arguments;
  std::vector<std::string> flags;
  for (const std::string& name : variable_names(environ)) {
    if (name == "LD_PRELOAD" || name.starts_with("GTIME_")) flags.insert(flags.end(), {"-x", name});
  }
  // A colon starts the options of another program.
  std::vector<std::string> result;
  for (std::string& argument : arguments) {
    const bool starts_options = result.empty() || argument == ":";
    result.push_back(std::move(argument));
    if (starts_options) result.insert(result.end(), flags.begin(), flags.end());
  }
  return result;
}

}  // namespace gtime
