#include "formats/open.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/error.h"
#include "base/in_order.h"
#include "base/text.h"
#include "formats/callgrind/read.h"
#include "formats/codexl/codexl.h"
#include "formats/common/gzip.h"
#include "formats/counts/reader.h"
#include "formats/cpuprofile/read.h"
#include "formats/folded/read.h"
#include "formats/frozen/replay.h"
#include "formats/jfr/read.h"
#include "formats/perf_data/perf_data.h"
#include "formats/perf_script/read.h"
#include "formats/pprof/read.h"
#include "formats/recording/recording_format.h"
#include "formats/watcom/read.h"
#include "profile/merge.h"

namespace hotline {
namespace {

// The first that recognises a file reads it, so those without a magic number come last.
const Format* const kFormats[] = {
    &kRecordingFormat,   //
    &kFrozenFormat,      //
    &kPerfDataFormat,    //
    &kJfrFormat,         //
    &kCountsFormat,      //
    &kCodeXlFormat,      //
    &kWatcomFormat,      //
    &kPprofFormat,       //
    &kCpuProfileFormat,  //
    &kCallgrindFormat,   //
    &kPerfScriptFormat,  //
    &kFoldedFormat,      //
};

const Format& format_of(const Input& input) {
  if (input.bytes().empty()) fail("the file is empty");
  for (const Format* format : kFormats) {
    if (format->recognises(input.bytes())) return *format;
  }
  std::vector<const Format*> listed(std::begin(kFormats), std::end(kFormats));
  std::stable_partition(listed.begin(), listed.end(), [](const Format* format) {
    return format != &kFrozenFormat && format != &kCountsFormat && format != &kCodeXlFormat &&
           format != &kWatcomFormat;
  });
  std::string known;
  for (const Format* format : listed) known.append(known.empty() ? "" : ", ").append(format->name);
  fail("unknown format; Hotline reads {}", known);
}

template <typename Action>
void naming_file(const std::string& path, Action&& action) {
  try {
    action();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

// Calls `use` with what the file holds under any gzip. Returns the gzip stream's damage, which is the
// cause of whatever else then seems wrong.
std::string with_content(const std::string& path,
                         const std::function<void(const Format&, const Input&)>& use) {
  // `perf record --threads` makes a folder. Its first part says what to do.
  const bool is_perf_folder = access((path + "/data.0").c_str(), F_OK) == 0;
  Input input{path, MappedFile::open(is_perf_folder ? path + "/data" : path)};
  std::string damage;
  naming_file(path, [&] {
    if (is_gzip(input.bytes())) {
      Gunzipped plain = gunzip(input.bytes());
      input.file = MappedFile::from_bytes(std::move(plain.bytes));
      damage = std::move(plain.damage);
    }
    try {
      use(format_of(input), input);
    } catch (const Error&) {
      if (damage.empty()) throw;
      throw Error(damage);
    }
  });
  return damage;
}

// With `packed`, a recording's strings and frames may be left there.
ReadResult open_profile(const std::string& path, const OpenOptions& options,
                        std::optional<PackedRows>* packed = nullptr) {
  ReadResult result;
  const std::string outer_damage = with_content(path, [&](const Format& format, const Input& input) {
    // Choosing an event needs the strings.
    if (packed != nullptr && &format == &kRecordingFormat && options.event.empty()) {
      result = read_packed_recording(input.bytes(), options.bodies, packed->emplace());
      return;
    }
    // Other readers may share the binaries that they name addresses with.
    static std::mutex one_at_a_time;
    std::unique_lock lock(one_at_a_time, std::defer_lock);
    if (&format != &kRecordingFormat && &format != &kJfrFormat && &format != &kPprofFormat) lock.lock();
    result = format.read(input, options);
  });
  if (!outer_damage.empty()) result.damage = outer_damage;
  if (!result.damage.empty()) {
    result.damage = fmt::format("{}: {}; only what precedes that was read", path, result.damage);
  }
  return result;
}

struct OpenedPart {
  Part part;
  std::string damage;
};

OpenedPart open_part(const std::string& path, const OpenOptions& options) {
  std::optional<PackedRows> packed;
  auto [profile, damage] = open_profile(path, options, &packed);
  return {packed ? Part(std::move(profile), std::move(*packed)) : Part(std::move(profile)),
          std::move(damage)};
}

// Unlike a pipe, it can be read again, and reading it ends.
bool is_plain_file(const std::string& path) {
  std::error_code missing;
  return path != "-" && std::filesystem::is_regular_file(path, missing);
}

// Reads the next files while one is merged. Returns their damage.
std::string merge_files(const std::vector<std::string>& paths, const OpenOptions& options,
                        ProfileMerger& merger) {
  std::string damage;
  prepare_in_parallel(
      paths.size(), std::ranges::all_of(paths, is_plain_file) ? preparing_threads() : 1,
      [&](size_t index) { return open_part(paths[index], options); },
      [&](size_t index, OpenedPart& opened) {
        naming_file(paths[index], [&] { merger.add(std::move(opened.part)); });
        if (!opened.damage.empty()) damage.append(damage.empty() ? "" : "; ").append(opened.damage);
      });
  return damage;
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
  std::string damage = merge_files(paths, options, merger);
  return {merger.finish(), std::move(damage)};
}

bool is_worth_summing(const std::vector<std::string>& paths, const Summing& summing) {
  return paths.size() > 1 && (summing.range.is_whole() || std::ranges::all_of(paths, is_plain_file));
}

ReadResult open_sums(const std::vector<std::string>& paths, const OpenOptions& options,
                     const Summing& summing) {
  ReadResult result;
  const auto read_from = [&](Nanoseconds start) {
    ProfileMerger merger(summing, start);
    std::string damage = merge_files(paths, options, merger);
    const bool is_right = merger.knew_start() || summing.range.is_whole();
    result = {merger.finish(), std::move(damage)};
    return is_right;
  };
  // Only reading the files tells which started first, and it is nearly always the first that is named.
  if (!read_from(0)) read_from(std::exchange(result, {}).profile.header.start);
  return result;
}

void dump_file(const std::string& path, const DumpOptions& options) {
  const std::string found = with_assumed_extension(path);
  const std::string damage = with_content(found, [&](const Format& format, const Input& input) {
    if (format.dump != nullptr) return format.dump(input, options);
    dump_profile(format.read(input, options.open), options);
  });
  if (!damage.empty()) fail("{}: {}", found, damage);
}

}  // namespace hotline
