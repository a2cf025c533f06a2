#pragma once

// The text behind NVTX's handles of domains and registered strings. It takes no lock, so that a
// forked child finds none held.

#include <string_view>

namespace gtime::cuda {

// Equal texts get one handle, however often they are registered. It points to nothing.
const void* handle_for_name(std::string_view text);
// Past a limit, the text is not kept.
void keep_name(const void* handle, std::string_view text) noexcept;
// Null if it was not kept.
const char* kept_name(const void* handle);

}  // namespace gtime::cuda
