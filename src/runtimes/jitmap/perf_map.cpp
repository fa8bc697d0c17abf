#include "runtimes/jitmap/perf_map.h"

#include <absl/strings/numbers.h>

#include <optional>

#include "base/encoding.h"
#include "base/error.h"

namespace hotline::jitmap {
namespace {

constexpr size_t kLongestMapName = 4096;

std::optional<uint64_t> take_hexadecimal(std::string_view& line) {
  const size_t end = line.find_first_of(" \t");
  const size_t next = line.find_first_not_of(" \t", end);
  uint64_t number = 0;
  if (next == std::string_view::npos || !absl::SimpleHexAtoi({line.data(), end}, &number))
    return std::nullopt;
  line.remove_prefix(next);
  return number;
}

}  // namespace

void PerfMap::append(Bytes bytes, Window written) {
  std::string_view text = as_text(bytes);
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    add_line(unended_line_.append(text.substr(0, end)), written);
    unended_line_.clear();
  }
  if (unended_line_.append(text).size() > kLongestLine) fail("a line is longer than {} bytes", kLongestLine);
}

void PerfMap::add_line(std::string_view line, Window written) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto start = take_hexadecimal(line);
  const auto size = start ? take_hexadecimal(line) : std::nullopt;
  if (!size) return;
  table().add(
      {*start, *size, written, std::make_shared<Code>(Code{std::string(line.substr(0, kLongestMapName))})});
}

}  // namespace hotline::jitmap
