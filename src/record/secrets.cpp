#include "record/secrets.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace gtime {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kQuotes = "\"'";
constexpr size_t kNowhere = std::string_view::npos;

// These make a name a secret's wherever they stand in it.
constexpr auto kSecretParts = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "secret", "apikey", "credential", "authorization"});
// These only as its last word: --max-tokens and --key-size are none.
constexpr auto kSecretEndings =
    std::to_array<std::string_view>({"key", "token", "pass", "pwd", "auth"});

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_in_name(char c) {
  return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.';
}

bool names_a_secret(std::string_view name) {
  std::string letters;
  size_t last_word = 0;
  for (char previous = 0; const char c : name) {
    if (is_upper(c) || is_lower(c)) {
      if (!is_lower(previous) ? !is_upper(previous) : is_upper(c)) last_word = letters.size();
      letters += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    previous = c;
  }
  return std::ranges::count(kSecretEndings, std::string_view(letters).substr(last_word)) > 0 ||
         std::ranges::any_of(kSecretParts,
                             [&](std::string_view part) { return letters.find(part) != kNowhere; });
}

struct Stretch {
  size_t begin = 0;
  size_t end = 0;
};

// The value after the name of a secret. It is empty if there is none.
Stretch value_after(std::string_view text, Stretch name) {
  const auto skip = [&](size_t at, std::string_view these) {
    return std::min(text.size(), text.find_first_not_of(these, at));
  };
  const auto until = [&](size_t at, std::string_view these) {
    return Stretch{at, std::min(text.size(), text.find_first_of(these, at))};
  };
  const size_t sign = skip(skip(name.end, "\"'\\"), " ");
  const bool has_sign = sign < text.size() && (text[sign] == '=' || text[sign] == ':');
  const size_t begin = has_sign ? skip(sign + 1, " \\") : skip(name.end, " \t");
  if (begin == text.size() || (!has_sign && (text[name.begin] != '-' || begin == name.end ||
                                             text.substr(begin).starts_with("--"))))
    return {};
  if (kQuotes.find(text[begin]) != kNowhere) return until(begin + 1, text.substr(begin, 1));
  // A whole argument, and a header such as "Authorization: Bearer x", can have spaces in the value.
  if (has_sign && name.begin == 0) return {begin, text.size()};
  return until(begin, has_sign && text[sign] == ':' ? "\"'\n" : " \t\n\"'&;");
}

// In "://user:password@host", with `at` on the first colon.
Stretch password_in_url(std::string_view text, size_t at) {
  if (!text.substr(at).starts_with("://")) return {};
  const size_t begin = at + 3;
  const std::string_view authority =
      text.substr(begin, text.find_first_of("/ \t\n", begin) - begin);
  const size_t host = authority.rfind('@');
  if (host == kNowhere) return {};
  // A token can stand in the user's place.
  const size_t colon = authority.substr(0, host).find(':');
  return {begin + (colon != kNowhere ? colon + 1 : 0), begin + host};
}

std::string masked_within(std::string_view text) {
  std::string masked;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const auto end = static_cast<size_t>(
        std::find_if_not(text.begin() + at, text.end(), is_in_name) - text.begin());
    Stretch secret = password_in_url(text, end);
    if (secret.begin == secret.end && names_a_secret(text.substr(at, end - at)))
      secret = value_after(text, {at, end});
    at = std::max(end + 1, secret.end);
    if (secret.begin == secret.end) continue;
    masked.append(text.substr(copied, secret.begin - copied)).append(kMask);
    copied = secret.end;
  }
  return masked.append(text.substr(copied));
}

}  // namespace

std::vector<std::string> with_secrets_masked(std::vector<std::string> command) {
  bool follows_flag = false;
  for (std::string& argument : command) {
    const bool is_flag = argument.starts_with('-') && std::ranges::all_of(argument, is_in_name);
    const bool is_value = follows_flag && !argument.starts_with("--");
    follows_flag = !is_value && is_flag && names_a_secret(argument);
    argument = is_value ? std::string(kMask) : masked_within(argument);
  }
  return command;
}

}  // namespace gtime
