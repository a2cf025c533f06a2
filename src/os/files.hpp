#pragma once

// Whole-file reads and writes. None keeps a descriptor, which the program could close or inherit,
// and no write follows a symbolic link. All throw std::system_error, naming the file.

#include <filesystem>
#include <string>
#include <string_view>

namespace gtime {

std::string read_file(const std::filesystem::path& file);
// Empty where /proc is not mounted, or the process has gone or is hidden.
std::string read_proc_file(const std::filesystem::path& file);
// It opens the file, which makes NFS ask the server; stat may be a minute behind.
uint64_t current_size(const std::filesystem::path& file);
// Zero if it is gone: another process may remove any file at any moment. It throws nothing.
uint64_t size_if_present(const std::filesystem::path& file);
// False if the file exists.
bool create_file(const std::filesystem::path& file, std::string_view bytes);
// False if the file does not exist.
bool append_to_file(const std::filesystem::path& file, std::string_view bytes);
// Appends zeros, to a new file if need be. Returns where they end, whoever else appends.
uint64_t extend_file(const std::filesystem::path& file, size_t bytes);
void set_file_size(const std::filesystem::path& file, uint64_t bytes);
// Readers see the old contents or the new, never a mixture.
void replace_file(const std::filesystem::path& file, std::string_view bytes,
                  bool keep_permissions = false);

// Ends the name of the temporary file that replace_file leaves if it is interrupted.
inline constexpr std::string_view kUnfinishedSuffix = ".new";

// Others can foresee a name that gtime chooses, and plant a link there. These two change the name
// until it is no link.
std::filesystem::path avoiding_links(std::filesystem::path path);
// NAME-TAG.EXTENSION
std::filesystem::path tagged(const std::filesystem::path& path, std::string_view tag);

}  // namespace gtime
