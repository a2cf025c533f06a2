#pragma once

#include <string>
#include <vector>

namespace gtime {

// Hides the secrets in a command line before it is recorded. It replaces with *** each value that
// is named as a key, token or password, and a URL's password. It also looks within an argument,
// which may be a shell command or JSON.
std::vector<std::string> with_secrets_masked(std::vector<std::string> command);

}  // namespace gtime
