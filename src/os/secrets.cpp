#include "os/secrets.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace gtime {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kQuotes = "\"'";
constexpr std::string_view kAfterValue = " \n,;)]}\"'";
constexpr size_t kNowhere = std::string_view::npos;

// These make a name a secret's wherever they stand in it.
constexpr auto kSecretParts = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "secret", "apikey", "credential", "authorization"});
// These only at its end: --max-tokens is none.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"token", "cookie", "accesskey", "privatekey", "authkey", "masterkey", "pgpass", "sshpass"});
// These only as its last word: --key-size and --monkey are none.
constexpr auto kSecretLastWords = std::to_array<std::string_view>({"key", "pass", "pwd", "auth"});

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_in_name(char c) {
  return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.';
}

bool names_a_secret(std::string_view name) {
  std::string letters;
  size_t last_word = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (!is_upper(c) && !is_lower(c)) continue;
    const char before = at > 0 ? name[at - 1] : '-';
    const char after = at + 1 < name.size() ? name[at + 1] : '-';
    // As in api_key, apiKey and SSHKey.
    const bool starts_word =
        is_upper(before) ? is_upper(c) && is_lower(after) : !is_lower(before) || is_upper(c);
    if (starts_word) last_word = letters.size();
    letters += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return std::ranges::count(kSecretLastWords, std::string_view(letters).substr(last_word)) > 0 ||
         std::ranges::any_of(kSecretEndings,
                             [&](std::string_view end) { return letters.ends_with(end); }) ||
         std::ranges::any_of(kSecretParts,
                             [&](std::string_view part) { return letters.find(part) != kNowhere; });
}

struct TextRange {
  size_t begin = 0;
  size_t end = 0;
};

size_t skip(std::string_view text, size_t at, std::string_view these) {
  return std::min(text.size(), text.find_first_not_of(these, at));
}

// With `at` on the opening quote. Within another string, both quotes have a backslash.
TextRange quoted(std::string_view text, size_t at) {
  if (const std::string triple(3, text[at]); text.substr(at).starts_with(triple))
    return {at + 3, std::min(text.find(triple, at + 3), text.size())};
  const bool is_nested = at > 0 && text[at - 1] == '\\';
  size_t end = at + 1;
  while (end < text.size() && text[end] != text[at]) end += text[end] == '\\' && !is_nested ? 2 : 1;
  return {at + 1, std::min(end, text.size())};
}

bool is_key_in_object(std::string_view text, size_t quote) {
  return text.substr(skip(text, quoted(text, quote).end, "\"' ")).starts_with(':');
}

// With `at` on the opening bracket of a list or an object.
TextRange bracketed(std::string_view text, size_t at) {
  size_t end = at + 1;
  for (int depth = 1; end < text.size(); ++end) {
    if (text[end] == '[' || text[end] == '{') ++depth;
    if ((text[end] == ']' || text[end] == '}') && --depth == 0) break;
    if (kQuotes.find(text[end]) != kNowhere) end = quoted(text, end).end;
  }
  return {at + 1, std::min(end, text.size())};
}

// In a shell command, up to a character that no backslash protects.
TextRange word_from(std::string_view text, size_t at) {
  constexpr std::string_view kEnds = " \t\n\"'&;";
  size_t end = at;
  while (end < text.size() && kEnds.find(text[end]) == kNowhere) end += text[end] == '\\' ? 2 : 1;
  return {at, std::min(end, text.size())};
}

// The value after the name of a secret. It is empty if there is none.
TextRange value_after(std::string_view text, TextRange name, bool is_script) {
  const size_t sign = skip(text, skip(text, name.end, "\"'\\]"), " ");
  const bool has_sign = sign < text.size() && (text[sign] == '=' || text[sign] == ':');
  const bool is_listed = sign < text.size() && text[sign] == ',' && sign > name.end;
  const size_t begin = skip(text, has_sign || is_listed ? sign + 1 : name.end, " \t\r\n\\");
  if (begin == text.size()) return {};
  // Python's strings can have a prefix.
  const size_t quote = std::min(skip(text, begin, "bfr"), text.size() - 1);
  const bool is_quoted = kQuotes.find(text[quote]) != kNowhere;
  // As in setdefault("HF_TOKEN", "x"), but not in ["key", "value"] or {"kind": "api_key", "n": 1}.
  const bool names_a_variable = is_listed && is_quoted && text.find('_', name.begin) < name.end &&
                                !is_key_in_object(text, quote);
  const bool needs_no_sign = text[name.begin] == '-' || names_a_variable;
  if (!has_sign && (!needs_no_sign || begin == name.end ||
                    text.substr(is_quoted ? quote + 1 : begin).starts_with("--")))
    return {};
  if (is_quoted) return quoted(text, quote);
  // A whole argument can have anything in its value, also after Hydra's + or after --set=.
  const auto leads = [](char c) { return is_in_name(c) || c == '+' || c == '='; };
  if (has_sign && !is_script && std::ranges::all_of(text.substr(0, name.begin), leads))
    return {begin, text.size()};
  if (text[begin] == '[' || text[begin] == '{') {
    const TextRange inside = bracketed(text, begin);
    // A password can start with a bracket too.
    if (inside.end + 1 >= text.size() || kAfterValue.find(text[inside.end + 1]) != kNowhere)
      return inside;
  }
  // A header such as "Authorization: Bearer x" can have spaces in it.
  if (has_sign && text[sign] == ':')
    return {begin, std::min(text.size(), text.find_first_of("\"'\n", begin))};
  return word_from(text, begin);
}

// In "://user:password@host", with `at` on the first colon.
TextRange password_in_url(std::string_view text, size_t at) {
  if (!text.substr(at).starts_with("://")) return {};
  const size_t begin = at + 3;
  const std::string_view rest = text.substr(begin, text.find_first_of(" \t\n", begin) - begin);
  std::string_view authority = rest.substr(0, rest.find('/'));
  // What is no port after a colon is a password, which may have a slash.
  if (const size_t colon = authority.find(':');
      colon != kNowhere && authority.find_first_of("@]") == kNowhere &&
      skip(authority, colon + 1, "0123456789") < authority.size())
    authority = rest.substr(0, rest.find('/', rest.find('@')));
  const size_t host = authority.rfind('@');
  if (host == kNowhere) return {};
  // A token can stand in the user's place.
  const size_t colon = authority.substr(0, host).find(':');
  return {begin + (colon != kNowhere ? colon + 1 : 0), begin + host};
}

std::string masked_within(std::string_view text, bool is_script) {
  std::string masked;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const auto end = static_cast<size_t>(
        std::find_if_not(text.begin() + at, text.end(), is_in_name) - text.begin());
    TextRange secret = password_in_url(text, end);
    if (secret.begin == secret.end && names_a_secret(text.substr(at, end - at)))
      secret = value_after(text, {at, end}, is_script);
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
  bool is_script = false;
  for (std::string& argument : command) {
    const bool is_flag = argument.starts_with('-') && std::ranges::all_of(argument, is_in_name);
    const bool is_value = follows_flag && !argument.starts_with("--");
    follows_flag = is_flag && names_a_secret(argument);
    argument = is_value ? std::string(kMask) : masked_within(argument, is_script);
    // As -c, -lc and -euxc.
    is_script =
        is_flag && argument.ends_with('c') && skip(argument, 1, "eilux") == argument.size() - 1;
  }
  return command;
}

}  // namespace gtime
