#pragma once

#include "base/error.h"
#include "formats/callgrind/write.h"
#include "formats/common/format.h"
#include "formats/folded/write.h"
#include "formats/pprof/write.h"
#include "formats/svg/write.h"
#include "formats/viewers/firefox.h"
#include "formats/viewers/speedscope.h"

namespace hotline::testing {

inline Input fuzz_input(Bytes bytes) {
  return {"/nonexistent/input", MappedFile::from_bytes(std::string(as_text(bytes)))};
}

// An Error is the right answer to bad input; any other way to fail is a finding.
inline void fuzz_format(const Format& format, Bytes bytes) try {
  [[maybe_unused]] static const FILE* const silenced = std::freopen("/dev/null", "w", stdout);
  if (!format.recognises(bytes)) return;
  const Input input = fuzz_input(bytes);
  try {
    if (format.dump != nullptr) format.dump(input, {});
  } catch (const Error&) {
  }
  const Profile profile = format.read(input, {.lines_from_names = bytes.size() % 2 == 0}).profile;
  const TextSink nowhere = [](std::string_view /*text*/) {};
  write_folded(profile, {.lines = true, .thread = true}, nowhere);
  write_pprof(profile);
  write_svg(profile, {.lines = true}, nowhere);
  write_callgrind(profile, nowhere);
  write_firefox(profile, nowhere);
  write_speedscope(profile, true, nowhere);
} catch (const Error&) {
}

}  // namespace hotline::testing
