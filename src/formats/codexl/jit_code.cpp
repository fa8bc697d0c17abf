#include "formats/codexl/jit_code.h"

#include "base/text.h"
#include "formats/common/imported.h"
#include "java/names.h"

namespace hotline::codexl {
namespace {

const LogRecord* load_of_file(const Log& log, const std::string& path, const Block& block) {
  const auto load = std::ranges::find_if(log.records, [&](const LogRecord& record) {
    return record.block_file_name() == base_name(path) &&
           (block.address == 0 || block.address == record.start);
  });
  return load == log.records.end() ? nullptr : &*load;
}

std::shared_ptr<const SiteFunction> java_function(const LoggedName& name, bool overloaded,
                                                  const std::string& source_file, uint32_t start_line) {
  std::string internal_name = name.class_name;
  std::ranges::replace(internal_name, '.', '/');
  return std::make_shared<SiteFunction>(
      SiteFunction{.name = name.class_name + (name.class_name.empty() ? "" : ".") + name.method +
                           (overloaded ? name.parameters : ""),
                   .file = java::source_file_path(internal_name, source_file),
                   .start_line = start_line,
                   .runtime = RuntimeKind::java});
}

}  // namespace

JitCode::JitCode(const Input& input)
    : folder_(std::filesystem::absolute(input.path).parent_path()),
      opened_block_(is_log(input.bytes()) ? std::nullopt : std::optional(parse_block(input.bytes()))),
      log_(opened_block_ ? find_log(input) : parse_log(input.bytes())),
      names_(log_),
      damage_(opened_block_ ? opened_block_->damage : log_.damage) {
  for (const LogRecord& record : log_.records) {
    if (!record.unload)
      loads_by_name_and_file_.emplace(std::pair(names_.of(record).method, record.source_file), &record);
  }
  if (!opened_block_) {
    replay_log();
    return;
  }
  const LogRecord* load = load_of_file(log_, input.path, *opened_block_);
  opened_code_ = {load != nullptr ? load->start : opened_block_->address, opened_block_->size, load};
  methods_[opened_code_.start] = opened_code_;
}

Log JitCode::find_log(const Input& input) const {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, unreadable)) {
    const std::optional<MappedFile> file =
        entry.path().extension() == ".jcl" ? map_named_file(entry.path()) : std::nullopt;
    if (!file || !is_log(file->bytes())) continue;
    Log log = parse_log(file->bytes());
    if (load_of_file(log, input.path, *opened_block_) != nullptr) return log;
  }
  return {};
}

void JitCode::replay_log() {
  for (const LogRecord& record : log_.records) {
    // The agent may miss an unload, so whatever new code overlaps has gone too.
    const uint64_t end = record.start + std::max<uint64_t>(record.size, 1);
    auto first = methods_.lower_bound(record.start);
    if (!record.unload && first != methods_.begin() &&
        record.start - std::prev(first)->first < std::prev(first)->second.size) {
      --first;
    }
    while (first != methods_.end() && first->first < end) first = methods_.erase(first);

    const Code code{record.start, record.size, &record};
    if (!record.unload && names_.of(record).class_name.empty()) {
      stubs_[{code.start, code.size}] = code;
      continue;
    }
    auto stub = stubs_.lower_bound({record.start, 0});
    while (stub != stubs_.end() && stub->second.start < end) stub = stubs_.erase(stub);
    if (!record.unload) methods_[code.start] = code;
  }
}

const Code* JitCode::code_at(uint64_t address) const {
  const auto holds_it = [&](const Code& code) { return address - code.start < code.size; };
  auto method = methods_.upper_bound(address);
  if (method != methods_.begin() && holds_it((--method)->second)) return &method->second;
  const Code* smallest = nullptr;
  for (const auto& [place, stub] : stubs_) {
    if (holds_it(stub) && (smallest == nullptr || stub.size < smallest->size)) smallest = &stub;
  }
  return smallest;
}

SiteFrames JitCode::frames_at(uint64_t address) {
  const Code* code = code_at(address);
  if (code == nullptr) return {};
  const std::vector<Entry>& entries = block_of(*code).entries;
  const auto entry = std::ranges::upper_bound(entries, address - code->start, {}, &Entry::offset);
  return entry == entries.end() ? SiteFrames{outermost_frame(*code)} : frames_of(*code, *entry);
}

std::vector<CodeRange> JitCode::ranges() {
  std::vector<CodeRange> ranges;
  const auto add = [&](const Code& code) {
    if (code.size > 0) ranges.push_back({code.start, code.size, outermost_frame(code).function->name});
  };
  for (const auto& [start, code] : methods_) add(code);
  for (const auto& [place, code] : stubs_) add(code);
  std::ranges::stable_sort(ranges, {}, &CodeRange::start);
  return ranges;
}

std::vector<Code> JitCode::all_code() const {
  if (opened_block_) return {opened_code_};
  std::vector<Code> all;
  for (const LogRecord& record : log_.records) {
    if (!record.unload) all.push_back({record.start, record.size, &record});
  }
  return all;
}

// The paths in a log go stale, so only their last part counts. The last block may never have been written.
const Block& JitCode::block_of(const Code& code) {
  if (opened_block_ && code.load == opened_code_.load) return *opened_block_;
  const auto [entry, is_new] = blocks_.try_emplace(code.load);
  if (!is_new) return entry->second;
  const std::string_view name = code.load->block_file_name();
  const std::optional<MappedFile> file = map_named_file(folder_ / name);
  if (!file || file->bytes().empty()) return entry->second;
  Block block = parse_block(file->bytes());
  if (!opened_block_ && damage_.empty() && !block.damage.empty())
    damage_ = fmt::format("{}: {}", name, block.damage);
  if (block.address == code.start) entry->second = std::move(block);
  return entry->second;
}

SiteFrames JitCode::frames_of(const Code& code, const Entry& entry) {
  SiteFrames frames;
  for (const MethodPlace& place : entry.frames) {
    frames.push_back({.function = function_of(code, place.method),
                      .line = place.line,
                      .kind = FrameKind::jit,
                      .inlined = &place != &entry.frames.back(),
                      .bytecode_index = std::max(place.bytecode_index, kNoBytecodeIndex)});
  }
  return frames;
}

// A block names no classes. The log does, for each method that was also compiled by itself; the id in
// that block shows whether it is the same method, or only one of the same name in the same file.
const LogRecord* JitCode::load_of_method(const Code& code, MethodId id, const Method& method) {
  if (block_of(code).outermost_method() == id) return code.load;
  const auto [first, last] = loads_by_name_and_file_.equal_range(
      {java::from_modified_utf8(method.name), java::from_modified_utf8(method.source_file)});
  for (auto each = first; each != last; ++each) {
    const LogRecord* load = each->second;
    if (block_of({load->start, load->size, load}).outermost_method() == id) return load;
  }
  return nullptr;
}

std::shared_ptr<const SiteFunction> JitCode::function_of(const Code& code, MethodId id) {
  std::shared_ptr<const SiteFunction>& function = functions_[{code.load, id}];
  if (function) return function;
  const Block& block = block_of(code);
  const auto found = block.methods.find(id);
  const Method method = found != block.methods.end() ? found->second : Method{};
  LoggedName name{java::class_name(method.class_name), java::from_modified_utf8(method.name)};
  if (const LogRecord* load = load_of_method(code, id, method)) name = names_.of(*load);
  if (name.method.empty()) return function = unknown_frame(fmt::format("method {:#x}", id)).function;
  return function = java_function(name, names_.is_overloaded(name), method.source_file,
                                  java::first_line(method.lines));
}

SiteFrame JitCode::outermost_frame(const Code& code) {
  if (const std::optional<MethodId> id = block_of(code).outermost_method()) {
    return {.function = function_of(code, *id), .kind = FrameKind::jit};
  }
  if (code.load == nullptr) return unknown_frame("only the .jcl log names this code");
  const LoggedName name = names_.of(*code.load);
  return {.function = java_function(name, names_.is_overloaded(name), code.load->source_file, 0),
          .kind = name.class_name.empty() ? FrameKind::stub : FrameKind::jit};
}

}  // namespace hotline::codexl
