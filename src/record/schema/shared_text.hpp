#pragma once

#include <memory>
#include <string>
#include <unordered_map>

namespace gtime {

// A string whose copies share their bytes, since every rank of a job has the same long names.
class SharedText {
 public:
  SharedText() = default;
  SharedText(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}
  SharedText(const char* text) : SharedText(std::string(text)) {}

  const std::string& text() const {
    // Never destroyed: the shim's threads may outlive the exit handlers.
    static const std::string& kEmpty = *new std::string;
    return text_ ? *text_ : kEmpty;
  }

 private:
  std::shared_ptr<const std::string> text_;
};

// Makes equal texts share.
class TextPool {
 public:
  void share(SharedText& text) { text = texts_.try_emplace(text.text(), text).first->second; }

 private:
  std::unordered_map<std::string_view, SharedText> texts_;
};

}  // namespace gtime
