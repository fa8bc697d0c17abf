#include "formats/pprof/locations.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "binary/symbolizer.h"
#include "formats/common/imported.h"
#include "formats/pprof/schema.h"

namespace hotline::pprof {
namespace {

constexpr std::string_view kLostName = "[unknown: lost with the damaged part of the file]";

uint32_t line_number(uint64_t stored) { return stored <= UINT32_MAX ? stored : 0; }

// A binary on this machine that is shown by its build id to be the one that was profiled.
struct LocalBinary {
  std::shared_ptr<const ElfFile> elf;
  std::unique_ptr<Symbolizer> symbolizer;
};

LocalBinary find_binary(const std::string& path, const std::string& build_id) {
  const std::shared_ptr<const ElfFile> elf = build_id.empty() ? nullptr : open_named_elf(path);
  if (!elf || elf->build_id() != build_id) return {};
  return {elf, std::make_unique<Symbolizer>(elf)};
}

}  // namespace

struct LocationReader::State {
  Message& message;
  ProfileBuilder& builder;
  RE2 drop{std::string(message.string(message.scalars[profile_field::drop_frames]).value_or("")), RE2::Quiet};
  RE2 keep{std::string(message.string(message.scalars[profile_field::keep_frames]).value_or("")), RE2::Quiet};
  std::vector<StringId> strings = std::vector<StringId>(message.strings.size());
  std::map<std::pair<StringId, StringId>, ModuleId> modules;
  std::map<ModuleId, LocalBinary> binaries;
  absl::flat_hash_map<StringId, bool> dropped_names;

  StringId string(uint64_t index, std::string_view user) {
    if (index == 0) return StringId::none;
    if (index >= strings.size()) {
      message.note_damage(user, fmt::format("string {} is missing", index));
      return builder.string(kLostName);
    }
    if (strings[index] == StringId::none) strings[index] = builder.string(message.strings[index]);
    return strings[index];
  }

  ModuleId module_of(const Numbers& mapping, std::string_view user) {
    const StringId path = string(mapping[mapping_field::filename], user);
    const StringId build_id = string(mapping[mapping_field::build_id], user);
    const auto [entry, is_new] = modules.try_emplace({path, build_id});
    if (is_new) entry->second = builder.module(builder.profile()[path], builder.profile()[build_id]);
    return entry->second;
  }

  Location location(std::string_view row) {
    const Numbers fields = numbers_of(row);
    const auto found = message.mappings.find(fields[location_field::mapping_id]);
    const Numbers mapping = found != message.mappings.end() ? found->second : Numbers{};
    const ModuleId module = module_of(mapping, row);
    const uint64_t address = fields[location_field::address];
    const uint64_t offset =
        address - mapping[mapping_field::memory_start] + mapping[mapping_field::file_offset];
    // Only a mapping that moves nothing, as ours do, is known to give the binary's own addresses.
    Location result{.module = module, .address = module != ModuleId::none && offset == address ? address : 0};

    for (protozero::pbf_reader lines = fields_of(row); lines.next(location_field::line);) {
      if (!result.frames.empty()) result.frames.back().inlined = true;
      result.frames.push_back(frame(numbers_of(bytes_field(lines)), result.module, row));
      check_stack_depth(result.frames.size());
    }
    return result.frames.empty() ? unnamed_location(result.module, offset) : result;
  }

  Frame frame(const Numbers& line, ModuleId module, std::string_view row) {
    const auto found = message.functions.find(line[line_field::function_id]);
    if (found == message.functions.end()) fail("function {} is missing", line[line_field::function_id]);
    const Numbers& fields = found->second;
    Function function{.name = string(fields[function_field::name], row),
                      .file = string(fields[function_field::filename], row),
                      .start_line = line_number(fields[function_field::start_line]),
                      .module = module};
    if (function.name == StringId::none) function.name = string(fields[function_field::system_name], row);
    if (function.name == StringId::none) function.name = builder.string("[unknown: no name]");
    return {.function = builder.function(function),
            .file = function.file,
            .line = line_number(line[line_field::line]),
            .kind = kind_by_name(builder.profile()[function.name]),
            .column = line_number(line[line_field::column])};
  }

  Location unnamed_location(ModuleId module, uint64_t offset) {
    const Profile& profile = builder.profile();
    const std::string path = profile[profile[module].path].substr(0, PATH_MAX);
    const auto [entry, is_new] = binaries.try_emplace(module);
    if (is_new && binaries.size() <= kMaxImportedBinaries)
      entry->second = find_binary(path, profile[profile[module].build_id]);
    const LocalBinary& binary = entry->second;
    if (const auto address = binary.elf ? binary.elf->code_address(FileOffset{offset}) : std::nullopt) {
      const SiteFrames frames = binary.symbolizer->lookup({&*address, 1})[0];
      if (!frames.empty()) return builder.to_location(frames, module, raw(*address));
    }
    const std::string place = fmt::format("{}{}{:#x}", base_name(path), path.empty() ? "" : "+", offset);
    return builder.to_location({unknown_frame(place)}, module);
  }

  bool is_dropped(const Frame& frame) {
    if (drop.pattern().empty()) return false;
    const StringId id = builder.profile()[frame.function].name;
    const auto [entry, is_new] = dropped_names.try_emplace(id);
    const std::string& name = builder.profile()[id];
    if (is_new) entry->second = RE2::FullMatch(name, drop) && !RE2::FullMatch(name, keep);
    return entry->second;
  }
};

LocationReader::LocationReader(Message& message, ProfileBuilder& builder)
    : dense_(message.locations.size() + 1), state_(new State{message, builder}) {}
LocationReader::~LocationReader() = default;

LocationReader::Entry LocationReader::read(uint64_t id, std::string_view user) {
  State& state = *state_;
  try {
    const auto row = state.message.locations.find(id);
    if (row == state.message.locations.end()) fail("location {} is missing", id);
    user = row->second;
    Location location = state.location(row->second);
    Entry entry{.whole = state.builder.location(location)};
    std::vector<Frame>& frames = location.frames;
    const auto outermost_dropped = std::find_if(frames.rbegin(), frames.rend(),
                                                [&](const Frame& frame) { return state.is_dropped(frame); });
    entry.ends_stack = outermost_dropped != frames.rend();
    frames.erase(frames.begin(), outermost_dropped.base());
    if (entry.ends_stack && !frames.empty()) entry.kept = state.builder.location(std::move(location));
    return entry;
  } catch (const protozero::exception&) {
    state.message.note_damage(user, "a location is malformed");
  } catch (const Error& error) {
    state.message.note_damage(user, error.what());
  }
  return {.whole = state.builder.location({named_frame(std::string(kLostName), FrameKind::unknown)})};
}

}  // namespace hotline::pprof
