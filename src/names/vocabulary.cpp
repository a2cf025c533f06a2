#include "names/vocabulary.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "names/text.hpp"

namespace gtime {
namespace {

// Each list has a space at both ends.
constexpr std::string_view kLibraries =
    " __gnu_cxx alpaka amrex at at_cuda_detail boost c10 camp ck ck_tile cl cub cuda cute cutlass"
    " Eigen gko hipcub hipsycl Kokkos matx mfem mgpu RAJA raft rocprim std sycl thrust ";

constexpr std::string_view kLauncherWords =
    " agent all alpha and apply aunary b binary box bunary by call closure combined constant cta cu"
    " cuda d device dispatch each eigen elementwise entry exec execute f fn for forall forallp func"
    " function functor generic global gpu grid helper hip hipsycl impl invoke kernel lambda large"
    " launch launcher list local loop memory meta multi nocast op or parallel pf range reduce"
    " reducer rounded run scalar static stride templated tensor trampoline unary unrolled"
    " vectorized with wrapped wrap wrapper t ";

constexpr std::string_view kConfigurationWords =
    " arch calculator cast config configuration constant descriptor dim extents hub item layout"
    " metadata options params policy shape space tag traits tuple pair ";

constexpr std::string_view kContainerWords =
    " accessor array iterator pointer ptr reference span vector view ";

constexpr std::string_view kNumberWords =
    " bfloat bool char complex double e float fn fnuz fp half int long longlong m nv short signed t"
    " tfloat uchar uint ulong ulonglong unsigned ushort void x ";

bool has_word(std::string_view list, std::string_view word) {
  return list.find(' ' + std::string(word) + ' ') != list.npos;
}

// In lower case and without digits, whether it is in snake_case or in CamelCase.
std::vector<std::string> words_in(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string spaced;
  for (size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && is_lower(name[at - 1]) && is_upper(name[at])) spaced += ' ';
    spaced += is_lower(name[at]) || is_upper(name[at]) ? name[at] : ' ';
  }
  spaced = lowercase(spaced);
  const std::vector<std::string_view> words = split(spaced, " ");
  return {words.begin(), words.end()};
}

bool has_only(std::string_view list, std::string_view name) {
  return std::ranges::all_of(words_in(name),
                             [&](const auto& word) { return has_word(list, word); });
}

bool ends_with_any(std::string_view list, std::string_view name) {
  std::vector<std::string> words = words_in(name);
  if (!words.empty() && words.back() == "t") words.pop_back();
  return !words.empty() && has_word(list, words.back());
}

}  // namespace

bool is_library_namespace(std::string_view name) { return has_word(kLibraries, name); }

bool is_launcher(std::string_view name) {
  // CUTLASS's users wrap a kernel in a class such as enable_sm90, to compile it for one card only.
  return name.starts_with("enable_") || name.find("elementwise_kernel") != name.npos ||
         has_only(kLauncherWords, name);
}

bool is_configuration(std::string_view name) {
  return ends_with_any(kConfigurationWords, name) || ends_with_any(kContainerWords, name);
}

bool is_container(std::string_view name) {
  // Such an iterator holds a functor.
  return ends_with_any(kContainerWords, name) && lowercase(name).find("transform") == name.npos;
}

bool is_number_type(std::string_view name) {
  return std::ranges::any_of(words_in(name), [](const auto& word) { return word.size() > 2; }) &&
         has_only(kNumberWords, name);
}

bool is_element_type(std::string_view name) {
  return is_number_type(name) && !has_word(" char signed unsigned void ", name);
}

}  // namespace gtime
