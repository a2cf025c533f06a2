#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "binary/gpu/formats.hpp"
#include "binary/gpu/inventory.hpp"
#include "os/files.hpp"

namespace gtime::binary {
namespace {

std::vector<std::string> kernels_in_ptx(std::string_view text) {
  GpuCode code;
  read_ptx(text, {"compute_90"}, code);
  std::vector<std::string> names;
  for (const auto& [mangled, kernel] : code.kernels()) names.push_back(mangled);
  return names;
}

Inventory inventory_of_bytes(std::string_view bytes) {
  static const int descriptor = memfd_create("binary", MFD_CLOEXEC);
  EXPECT_EQ(ftruncate(descriptor, 0), 0);
  EXPECT_EQ(pwrite(descriptor, bytes.data(), bytes.size(), 0), std::ssize(bytes));
  Input input("/proc/self/fd/" + std::to_string(descriptor));
  return take_inventory(input);
}

void damage(std::string& bytes, std::mt19937_64& random) {
  // Headers and tables are at the ends.
  const size_t reach = random() % 2 == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 1024);
  const size_t from_end = random() % reach;
  const size_t at = random() % 2 == 0 ? from_end : bytes.size() - 1 - from_end;
  const std::array<uint64_t, 6> values = {
      0, UINT64_MAX, INT32_MAX, bytes.size(), random() % 64, random()};
  const size_t size = size_t{1} << random() % 4;
  const size_t aligned = at - at % size;
  std::memcpy(&bytes[aligned], &values.at(random() % values.size()),
              std::min(size, bytes.size() - aligned));
}

std::vector<std::filesystem::path> sample_files() {
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(GTIME_SAMPLES), {});
  std::ranges::sort(files);
  files.emplace_back(GTIME_HOLDER);
  return files;
}

TEST(Ptx, OnlyDefinedEntriesAreKernels) {
  EXPECT_EQ(kernels_in_ptx(R"(
    // .entry in_a_comment() {}
    /* .entry in_another() {} */
    .file 1 "/src/.entry in_a_path {"
    .extern .entry declared(.param .u32 a);
    .func device_function() { ret; }
    .weak .entry
        $second(.param .u32 a) .maxntid 32 .pragma "nounroll"; { ret; }
    .visible .entry first{ret;}
    .entry cut_short()"),
            (std::vector<std::string>{"$second", "first"}));
}

TEST(Architectures, MachineCodeComesFirstInTheOrderOfItsNumbers) {
  const std::vector<Architecture> ordered = {{"sm_75"},  {"sm_90"},      {"sm_90a"},
                                             {"sm_100"}, {"compute_90"}, {"compute_120"}};
  const std::set<Architecture> sorted(ordered.rbegin(), ordered.rend());
  EXPECT_TRUE(std::ranges::equal(sorted, ordered));
}

TEST(Inventory, AFileThatIsCutShortIsRefused) {
  for (const auto& file : sample_files()) {
    const std::string whole = read_file(file);
    // A plain bundle ends in padding.
    const size_t needed = whole.find_last_not_of('\0');
    for (size_t size = 0; size < needed; size += 1 + size / 16) {
      EXPECT_THROW(inventory_of_bytes(whole.substr(0, size)), BadFile) << file << " at " << size;
    }
  }
}

// The sanitizers' builds find what does not show as a crash or another exception.
TEST(Inventory, RandomDamageGivesAListOrARefusal) {
  constexpr int kRounds = 1000;
  std::mt19937_64 random(1);
  for (const auto& file : sample_files()) {
    const std::string whole = read_file(file);
    ASSERT_EQ(inventory_of_bytes(whole).code.kernels().size(), 2U) << file;
    int refusals = 0;
    for (int round = 0; round < kRounds; ++round) {
      std::string bytes = whole;
      for (int faults = 0; faults <= round % 4; ++faults) damage(bytes, random);
      try {
        inventory_of_bytes(bytes);
      } catch (const BadFile&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, kRounds / 50) << file;
  }
}

}  // namespace
}  // namespace gtime::binary
