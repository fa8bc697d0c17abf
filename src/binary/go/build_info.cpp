#include "binary/go/build_info.h"

#include <absl/strings/str_split.h>

#include "binary/dwarf/forms.h"

namespace hotline::go {
namespace {

// Lines of fields between tabs: "mod PATH VERSION" and "dep PATH VERSION", each perhaps followed by
// "=> PATH VERSION" for what took its place.
std::vector<std::string> own_modules_in(std::string_view text) {
  constexpr size_t kMostOwnModules = 1024;
  std::vector<std::string> own;
  std::string latest;
  for (const absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 3));
    if (fields.size() < 3 || fields[1].empty() || own.size() == kMostOwnModules) continue;
    if (fields[0] != "=>") latest = fields[1];
    if (fields[0] == "mod" || fields[2] == "(devel)") own.push_back(latest);
  }
  return own;
}

}  // namespace

BuildInfo BuildInfo::read(Bytes section, const LinkedData& data) {
  constexpr std::string_view kMagic = "\xff Go buildinf:";
  constexpr uint8_t kTextFollows = 2;  // Since 1.18.
  constexpr size_t kLongestVersion = 64;
  ByteReader reader(section);
  if (as_text(reader.take(kMagic.size())) != kMagic) fail("its build information has an unknown header");
  reader.u8();
  const bool text_follows = (reader.u8() & kTextFollows) != 0;
  const uint64_t version_at = reader.u64();
  reader.u64();
  const auto next_text = [&] { return as_text(reader.take(dwarf::read_uleb(reader))); };
  const std::string_view version =
      text_follows ? next_text()
                   : as_text(slice(data.at(data.word(version_at)), 0, data.word(version_at + 8)));
  return {std::string(version.substr(0, kLongestVersion)), own_modules_in(text_follows ? next_text() : "")};
}

}  // namespace hotline::go
