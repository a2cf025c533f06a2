#include <gtest/gtest.h>

#include <random>

#include "config/job.hpp"
#include "config/output_path.hpp"
#include "config/settings.hpp"
#include "config/values.hpp"
#include "kernel_names.hpp"
#include "names/demangle.hpp"

namespace gtime {
namespace {

constexpr const char* kSaxpy = "_Z5saxpyIfEvPT_S0_";

Settings read(const SettingTexts& flags, std::vector<const char*> environment = {}) {
  environment.push_back(nullptr);
  return read_settings(flags, environment.data(),
                       {Setting::Scope::measure, Setting::Scope::store, Setting::Scope::view});
}

std::string refusal(const SettingTexts& flags, const std::vector<const char*>& environment = {}) {
  try {
    read(flags, environment);
  } catch (const BadSetting& bad) {
    return bad.what();
  }
  return "accepted";
}

bool includes(const std::string& pattern, const std::string& mangled) {
  return read({{"include", pattern}}).names.admits(mangled);
}

TEST(Timing, TakesAnyCaseAndSpacesAndNamesTheChoices) {
  EXPECT_EQ(read({}).timing, TimingMode::automatic);
  EXPECT_EQ(read({}, {"GTIME_TIMING= Stamps "}).timing, TimingMode::stamps);
  EXPECT_EQ(read({{"timing", "EVENTS"}}, {"GTIME_TIMING=stamps"}).timing, TimingMode::events);
  EXPECT_EQ(refusal({{"timing", "gated"}}),
            "--timing: 'gated' is not one of: auto, events, stamps");
}

TEST(NameFilter, MatchesExpressionsOnEitherSpellingIgnoringCase) {
  for (const char* pattern : {"SAXPY", "ax.y<(float|double)>", "^_z5", "^saxpy", "_Z\\d", "*axp*",
                              "(?i)(?:sax)py", "s[[:alpha:](]x", "\\(float"}) {
    EXPECT_TRUE(includes(pattern, kSaxpy)) << pattern;
  }
  for (const char* pattern : {"gemm", "saxpy<double>", "^axpy", "float…saxpy…int"}) {
    EXPECT_FALSE(includes(pattern, kSaxpy)) << pattern;
  }
}

TEST(NameFilter, MatchesEveryPastedNameLiterally) {
  for (const std::string& mangled : kRealKernelNames) {
    EXPECT_TRUE(includes(demangle(mangled), mangled)) << mangled;
    EXPECT_FALSE(includes(demangle(mangled), kSaxpy)) << mangled;
  }
  EXPECT_TRUE(includes("{lambda(float)#1}", "_Z5applyIZ4mainEUlfE_EvT_"));
  EXPECT_FALSE(includes("{lambda(float)#2}", "_Z5applyIZ4mainEUlfE_EvT_"));
}

TEST(NameFilter, PastedNamesCanBeJoinedWithABar) {
  for (const char* pattern : {"saxpy<float>(float*, float)|beta", "be…a | sa…y", "gemm|_Z[\\d]s"}) {
    EXPECT_TRUE(includes(pattern, kSaxpy)) << pattern;
  }
  for (const char* pattern : {"gemm|", "gemm(int|float)", "gemm[|s]"})
    EXPECT_FALSE(includes(pattern, kSaxpy)) << pattern;
}

TEST(NameFilter, OnlyUnbalancedBracketsAreBad) {
  for (const char* pattern : {"gemm(", "gemm)", "[a-z", "a{2", "([)]x]]"}) {
    EXPECT_NE(refusal({{"include", pattern}}).find("unmatched"), std::string::npos) << pattern;
  }
  for (const char* pattern : {"+", "a**", "[z-a]", "x{3,1}", "operator[]", "\\", "saxpy<float"}) {
    EXPECT_EQ(refusal({{"include", pattern}}), "accepted") << pattern;
  }
}

TEST(NameFilter, PatternsAddUpAndExcludeWins) {
  EXPECT_TRUE(includes("gemm\r\n saxpy \r\n", kSaxpy));
  EXPECT_FALSE(read({{"include", "saxpy"}, {"exclude", "gemm\nfloat"}}).names.admits(kSaxpy));
}

TEST(NameFilter, WhatWouldTakeLongToCompileIsOnlyText) {
  EXPECT_FALSE(includes("((a{0,999}){999}){999}", kSaxpy));
  EXPECT_FALSE(includes(std::string(30'000, '(') + std::string(30'000, ')'), kSaxpy));
  EXPECT_NE(refusal({{"include", std::string(70'000, 'a')}}).find("limit"), std::string::npos);
}

TEST(Settings, AcceptWhatPeopleType) {
  const Settings settings =
      read({}, {"GTIME_SKIP= 12\r", "GTIME_MAX_SIZE=1.5 gib", "GTIME_QUIET=On",
                "GTIME_DEVICES=0, 2 - 3 5-5", "GTIME_BY=Shape, STREAM",
                "GTIME_MAX_TIMED=", "GTIME_TOP=ALL", "GTIME_MIN_KERNEL_TIME=10MS"});
  EXPECT_EQ(settings.min_kernel_ns, 10'000'000);
  EXPECT_EQ(settings.skip, 12U);
  EXPECT_EQ(settings.max_size_bytes, uint64_t{1536} << 20);
  EXPECT_TRUE(settings.quiet);
  EXPECT_EQ(settings.devices, std::vector({0, 2, 3, 5}));
  EXPECT_EQ(settings.view.by, std::set({Dimension::shape, Dimension::stream}));
  EXPECT_EQ(settings.max_timed, std::nullopt);
  EXPECT_EQ(settings.view.top, SIZE_MAX);
}

TEST(Settings, ABudgetIsAPercentageHoweverItIsTyped) {
  for (const char* text : {"0.5%", " 0,5 %\r", "+.50%", "5e-1%", "0,5\u00a0%"}) {
    EXPECT_EQ(read({{"max-overhead", text}}).max_overhead, 0.005) << text;
  }
  EXPECT_NE(refusal({{"max-overhead", "0.01"}}).find("percentage or a fraction"),
            std::string::npos);
  for (const char* text : {"%", "0%", "-1%", "101%", "nan%", "inf%", "1%%", "1.5.1%", "one"}) {
    EXPECT_TRUE(refusal({{"max-overhead", text}}).starts_with("--max-overhead: ")) << text;
  }
}

TEST(Settings, AFlagCanTurnOffWhatAVariableSets) {
  const Settings settings = read({{"max-overhead", "None"}, {"hang-after", "no"}},
                                 {"GTIME_MAX_OVERHEAD=1%", "GTIME_HANG_AFTER=1s"});
  EXPECT_EQ(settings.max_overhead, read({}).max_overhead);
  EXPECT_EQ(settings.hang_after_ns, read({}).hang_after_ns);
  EXPECT_TRUE(settings.recorded.empty());
}

TEST(Settings, AFlagWinsEvenOverABadVariable) {
  EXPECT_EQ(read({{"skip", "3"}}, {"GTIME_SKIP=many"}).skip, 3U);
}

TEST(Settings, ARefusalNamesTheSettingAndTheCause) {
  EXPECT_EQ(refusal({{"skip", "-1"}}),
            "--skip: '-1' is not a whole number of 0 or more; use digits only");
  EXPECT_EQ(refusal({}, {"GTIME_DEVICES=3-1"}), "GTIME_DEVICES: the range '3-1' runs backwards");
  EXPECT_EQ(refusal({{"max-size", "10"}}), "--max-size: 10 is too small; the least is 1MiB");
  for (const auto& [name, text] :
       std::initializer_list<std::pair<std::string, std::string>>{{"skip", "1,000"},
                                                                  {"skip", "99999999999999999999"},
                                                                  {"max-size", "1,5G"},
                                                                  {"max-size", "nan"},
                                                                  {"max-size", "inf"},
                                                                  {"devices", "-1"},
                                                                  {"devices", "GPU-1a"},
                                                                  {"devices", "0-99999999"},
                                                                  {"output", "a%x"},
                                                                  {"output", "a%"},
                                                                  {"by", "colour"}}) {
    EXPECT_TRUE(refusal({{name, text}}).starts_with("--" + name + ": ")) << text;
  }
}

TEST(Settings, RandomTextIsAcceptedOrRefusedByName) {
  std::mt19937 random(4);
  constexpr std::string_view kAlphabet = "019 ,.-+%()[]{}\\*?|^$:kMiB\n\xE2\x80\xA6";
  for (int i = 0; i < 4000; ++i) {
    const Setting& setting = setting_table()[random() % setting_table().size()];
    std::string text(random() % 9, ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    const std::string outcome = refusal({{std::string(setting.name), text}});
    EXPECT_TRUE(outcome == "accepted" || outcome.starts_with(setting.flag())) << outcome;
  }
}

TEST(Settings, AMisspeltVariableGetsTheNearestName) {
  const std::array<const char*, 5> environment = {"GTIME_INCLDUE=a", "gtime_skip=1", "GTIME_SKIP=1",
                                                  "PATH=/"};
  const std::vector<std::string> warnings = misspelt_variables(environment.data());
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(warnings[0].ends_with("did you mean GTIME_INCLUDE?"));
  EXPECT_TRUE(warnings[1].ends_with("did you mean GTIME_SKIP?"));
}

TEST(OutputPath, ExpandsOnceAndThenStaysAsItIs) {
  const OutputFields fields{"app", "node%p", "77", "/home/u", 42};
  const auto folder = resolve_output("~/./runs/%j-%h-%p-100%%/", fields);
  EXPECT_EQ(folder.native(), "/home/u/runs/77-node%p-42-100%");
  EXPECT_EQ(resolve_output(literal_output_pattern(folder), {}), folder);
}

TEST(Job, TheInnermostLauncherGivesTheRank) {
  const std::array<const char*, 3> environment = {"SLURM_PROCID=1", "RANK=9"};
  EXPECT_EQ(job_of(environment.data(), "host").rank, 9);
  EXPECT_EQ(job_of(&environment.back(), "host").rank, -1);
}

TEST(Job, VariablesThatAPodExportsDoNotHideTheRanksOfMpirun) {
  const auto rank_with = [](const char* size) {
    const std::array<const char*, 5> environment = {"RANK=0", size, "OMPI_COMM_WORLD_RANK=2",
                                                    "OMPI_COMM_WORLD_SIZE=3"};
    return job_of(environment.data(), "host").rank;
  };
  EXPECT_EQ(rank_with("WORLD_SIZE=1"), 2);
  EXPECT_EQ(rank_with("WORLD_SIZE=24"), 0);
}

// Both have spaces between their words.
Job job_of_line(std::string_view command, std::string_view variables = "") {
  const auto words_of = [](std::string_view text) {
    const std::vector<std::string_view> words = split(text, " ");
    return std::vector<std::string>(words.begin(), words.end());
  };
  const std::vector<std::string> entries = words_of(variables);
  std::vector<const char*> environment(entries.size() + 1);
  std::ranges::transform(entries, environment.begin(), &std::string::c_str);
  return job_of_command(words_of(command), environment.data(), "host");
}

TEST(Job, TorchrunTakesItsOptionsInManyWays) {
  const std::string key = job_of_line("torchrun --nnodes=3 --master-addr=head a.py").key;
  for (const auto& [command, variables] : std::map<std::string, std::string>{
           {"torchrun a.py", "PET_NNODES=3 PET_NODE_RANK=2 PET_MASTER_ADDR=head"},
           {"torchrun --nn 3 --node_r=2 --master-a head a.py", "PET_NNODES=8 PET_STANDALONE=0"},
           {"python -m torch.distributed.launch --use_env --nnode 1:3 --node 2 --master_addr head "
            "a.py",
            ""},
           {"python -mtorch.distributed.run -m -r 3 -t3 --nnodes 3 --node-rank 2 a",
            "PET_MASTER_ADDR=head PET_MASTER_PORT=29500"},
           {"python lib/torch/distributed/run.py --no-py --nnodes=5 --nnodes=3 ./a --nnodes=7",
            "PET_NODE_RANK=2 PET_RDZV_ENDPOINT=head:29500"},
           {"env PET_NNODES=3 /bin/torchrun --node-rank=2 --master-addr=head a.py",
            "RANK=2 WORLD_SIZE=24"}}) {
    const Job job = job_of_line(command, variables);
    EXPECT_EQ(std::tuple(job.key, job.rank, job.size), std::tuple(key, 2, 3)) << command;
  }
  const std::vector<std::string> script = {
      "sh", "-ec", "cd a; torchrun --nnodes 3 \\\n --master-addr head a.py"};
  EXPECT_EQ(job_of_command(script, nullptr, "host").key, key);
  EXPECT_NE(job_of_line("torchrun --nnodes=3 --master-addr=head a.py", "PET_RDZV_ID=7").key, key);
}

TEST(Job, TorchrunOnOneNodeIsNoJobOfNodes) {
  EXPECT_EQ(job_of_line("torchrun --nproc 8 a.py --nnodes=2").key, "");
  EXPECT_EQ(job_of_line("torchrun --nnodes=1 a.py", "PET_NNODES=2").key, "");
  EXPECT_EQ(job_of_line("torchrun --stand a.py", "PET_NNODES=2").key, "");
  EXPECT_EQ(job_of_line("torchrun --nnodes=2 a.py", "PET_STANDALONE=1").key, "");
  EXPECT_EQ(job_of_line("python a.py", "PET_NNODES=2").key, "");
}

TEST(Job, TwoTorchrunsOnOneNodeDifferAndARestartDoesNot) {
  const auto key = [](const char* error_file, const char* port, const char* host) {
    const std::array<const char*, 7> environment = {
        "RANK=1", "WORLD_SIZE=2", "LOCAL_WORLD_SIZE=2", "TORCHELASTIC_RUN_ID=none", error_file,
        port};
    return job_of(environment.data(), host).key;
  };
  const char* first = "TORCHELASTIC_ERROR_FILE=/tmp/a/none_b/attempt_0/1/error.json";
  const std::string own = key(first, "MASTER_PORT=1", "host");
  EXPECT_EQ(own, key("TORCHELASTIC_ERROR_FILE=/tmp/a/none_b/attempt_1/0/error.json",
                     "MASTER_PORT=2", "host"));
  EXPECT_NE(own, key("TORCHELASTIC_ERROR_FILE=/tmp/c/none_d/attempt_0/1/error.json",
                     "MASTER_PORT=1", "host"));
  EXPECT_NE(own, key(first, "MASTER_PORT=1", "other"));
}

}  // namespace
}  // namespace gtime
