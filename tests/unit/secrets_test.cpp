#include "os/secrets.hpp"

#include <gtest/gtest.h>

namespace gtime {
namespace {

using Words = std::vector<std::string>;

TEST(Secrets, EachWayToNameOneIsMasked) {
  const std::vector<std::pair<Words, Words>> cases = {
      {{"--api-key", "s3 cr", "model"}, {"--api-key", "***", "model"}},
      {{"--HF_TOKEN=s3 cr"}, {"--HF_TOKEN=***"}},
      {{"-password", "-s3cr"}, {"-password", "***"}},
      {{"env", "AWS_SECRET_ACCESS_KEY=a/b"}, {"env", "AWS_SECRET_ACCESS_KEY=***"}},
      {{"+wandb.apiKey=s3cr", "--accessToken", "t"}, {"+wandb.apiKey=***", "--accessToken", "***"}},
      {{"serve --token s3cr --port 1; DB_PASS='a b' x"},
       {"serve --token *** --port 1; DB_PASS='***' x"}},
      {{R"({"api_key": "s3cr", "n": 1})"}, {R"({"api_key": "***", "n": 1})"}},
      {{R"(environ['HF_TOKEN']='s3cr'; f(token=f"s3cr"))"},
       {R"(environ['HF_TOKEN']='***'; f(token=f"***"))"}},
      {{R"(["--token", "s3cr", "key", "k"])"}, {R"(["--token", "***", "key", "k"])"}},
      {{R"({"password":"a\"s3cr"})"}, {R"({"password":"***"})"}},
      {{"-c", "PGPASS=s3cr x --hftoken \\\n s3cr -n"},
       {"-c", "PGPASS=*** x --hftoken \\\n *** -n"}},
      {{R"({"api_key": ["s]3cr"], "auth": {"a": ["s3cr"]}, "n": 1})"},
       {R"({"api_key": [***], "auth": {***}, "n": 1})"}},
      {{R"(f(token="""s3"cr"""); setdefault("HF_TOKEN", "s3cr"))"},
       {R"(f(token="""***"""); setdefault("HF_TOKEN", "***"))"}},
      {{"++db.password=a;s3 cr", "--set=db.password=a&s3cr", "--SSHKey", "s3cr"},
       {"++db.password=***", "--set=db.password=***", "--SSHKey", "***"}},
      {{"--use-auth", "-password", "s3cr"}, {"--use-auth", "***", "***"}},
      {{"-ec", "HF_TOKEN=s3\\ cr python"}, {"-ec", "HF_TOKEN=*** python"}},
      {{"https://me:1?s3@c#r@host/a"}, {"https://me:***@host/a"}},
      {{R"({"kind": "api_key", "api_key": "s3cr"})"}, {R"({"kind": "api_key", "api_key": "***"})"}},
      {{"-c", "x --password=[s3]cr -n"}, {"-c", "x --password=*** -n"}},
      {{"-src", "password=s3&cr"}, {"-src", "password=***"}},
      {{"https://me:s3/cr@host/a"}, {"https://me:***@host/a"}},
      {{"-H", "Authorization: Bearer s3cr"}, {"-H", "Authorization: ***"}},
      {{"--db=postgres://me:s3@cr@host:5432/x"}, {"--db=postgres://me:***@host:5432/x"}},
      {{"https://s3cr@host/a?token=s3cr&n=1"}, {"https://***@host/a?token=***&n=1"}}};
  for (const auto& [typed, recorded] : cases) EXPECT_EQ(with_secrets_masked(typed), recorded);
}

TEST(Secrets, OtherArgumentsStayAsTheyAre) {
  const Words command = {"./token",
                         "--max-tokens",
                         "512",
                         "--tokenizer=gpt2",
                         "--key-size",
                         "8",
                         "--monkey",
                         "x",
                         "--use-auth-token",
                         "--next",
                         "http://host:80/a@b",
                         "the key is lost",
                         "key=",
                         "",
                         "--token"};
  EXPECT_EQ(with_secrets_masked(command), command);
}

}  // namespace
}  // namespace gtime
