#pragma once

#include <fmt/compile.h>

#include <functional>
#include <string_view>

namespace hotline {

using TextSink = std::function<void(std::string_view piece)>;

// Hands a long text on in pieces, so that it is never in memory whole.
class TextOutput {
 public:
  static constexpr size_t kPieceSize = size_t{1} << 16;

  explicit TextOutput(TextSink sink) : sink_(std::move(sink)) {}

  template <typename Format, typename... Args>
  void print(const Format& format, const Args&... args) {
    fmt::format_to(fmt::appender(piece_), format, args...);
    if (piece_.size() >= kPieceSize) flush();
  }

  // Call it at the end.
  void flush() {
    sink_({piece_.data(), piece_.size()});
    piece_.clear();
  }

 private:
  TextSink sink_;
  fmt::memory_buffer piece_;
};

}  // namespace hotline
