#include "formats/open.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/recording/recording_format.h"
#include "profile/merge.h"

namespace hotline {
namespace {

// The first that recognises a file reads it, so those without a magic number come last.
const Format* const kFormats[] = {
    &kRecordingFormat,
};

const Format& format_of(const Input& input) {
  if (input.bytes().empty()) fail("the file is empty");
  std::string known;
  for (const Format* format : kFormats) {
    if (format->recognises(input.bytes())) return *format;
    known.append(known.empty() ? "" : ", ").append(format->name);
  }
  fail("unknown format; Hotline reads {}", known);
}

template <typename Action>
auto naming_file(const std::string& path, Action&& action) {
  try {
    return action();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

ReadResult open_profile(const std::string& path, const OpenOptions& options) {
  const Input input{path, MappedFile::open(path)};
  ReadResult result = naming_file(path, [&] { return format_of(input).read(input, options); });
  if (!result.damage.empty()) result.damage = fmt::format("{}: {}", path, result.damage);
  return result;
}

// Open Watcom's dumper lets the user leave the extension out.
std::string with_assumed_extension(const std::string& path) {
  const bool has_extension = base_name(path).find('.') != std::string_view::npos;
  const std::string assumed = path + ".smp";
  return !has_extension && access(assumed.c_str(), F_OK) == 0 ? assumed : path;
}

}  // namespace

ReadResult open_profiles(const std::vector<std::string>& paths, const OpenOptions& options) {
  if (paths.size() == 1) return open_profile(paths[0], options);
  ProfileMerger merger;
  std::string damage;
  for (const std::string& path : paths) {
    const ReadResult part = open_profile(path, options);
    naming_file(path, [&] { merger.add(part.profile); });
    if (!part.damage.empty()) damage.append(damage.empty() ? "" : "; ").append(part.damage);
  }
  return {merger.finish(), damage};
}

void dump_file(const std::string& path, const DumpOptions& options) {
  const std::string found = with_assumed_extension(path);
  const Input input{found, MappedFile::open(found)};
  naming_file(found, [&] {
    const Format& format = format_of(input);
    if (format.dump != nullptr) return format.dump(input, options);
    dump_profile(format.read(input, {}), options);
  });
}

}  // namespace hotline
