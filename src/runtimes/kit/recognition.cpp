#include "runtimes/kit/recognition.h"

#include <charconv>
#include <cstring>

#include "base/c_string.h"

namespace hotline::kit {

void refuse(std::string_view vm, std::string_view why) {
  fail("{} {}, so only its native frames can be shown", vm, why);
}

std::optional<std::string_view> text_after(Bytes bytes, std::string_view prefix, std::string_view mark) {
  constexpr size_t kLongest = 512;
  while (!bytes.empty()) {
    const void* found = memmem(bytes.data(), bytes.size(), prefix.data(), prefix.size());
    if (found == nullptr) break;
    bytes = bytes.subspan(static_cast<const uint8_t*>(found) - bytes.data() + prefix.size());
    const std::string_view text = c_string_in(bytes.first(std::min(bytes.size(), kLongest)));
    if (text.find(mark) != text.npos) return text;
  }
  return std::nullopt;
}

Version Version::parse(std::string_view text) {
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *part);
    text.remove_prefix(end - text.data());
    if (error != std::errc{} || !text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  return version;
}

std::string Version::text() const {
  return minor < 0 ? std::to_string(major) : fmt::format("{}.{}", major, minor);
}

}  // namespace hotline::kit
