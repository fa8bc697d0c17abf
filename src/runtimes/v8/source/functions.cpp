#include "runtimes/v8/source/functions.h"

#include "runtimes/v8/v8.h"

namespace hotline::v8 {
namespace {

struct Scope {
  std::string name;
  std::string inferred_name;  // As from `Cart.prototype.total = function`.
  uint32_t start = 0;
  uint32_t end = 0;
};

// From src/objects/scope-info.tq. Most slots are there only if a flag says so.
Scope read_scope(Heap& heap, Address info, bool is_whole_script) {
  constexpr size_t kLongestName = 256;
  constexpr uint32_t kMostInlinedLocals = 75;
  constexpr uint32_t kSavesClassVariable = 1 << 10, kHasName = 3 << 12, kHasInferredName = 1 << 14;
  constexpr uint32_t kLocalCountSlot = 2, kEarlyRangeSlot = 3;
  const auto at = [](uint32_t slot) { return 8 + 8 * slot; };
  if (is_whole_script) return {};

  // A Smi up to V8 12, and then a plain integer.
  const uint64_t flags_word = heap.word(info + at(0));
  const uint32_t flags = static_cast<uint32_t>(flags_word) != 0 ? flags_word : flags_word >> 32;
  const uint32_t locals = heap.smi(info, at(kLocalCountSlot));
  const uint32_t first_local = heap.layout().scope_first_local;
  uint32_t slot = first_local + locals + (locals < kMostInlinedLocals ? locals : 1);
  if ((flags & kSavesClassVariable) != 0) ++slot;
  Scope scope;
  if ((flags & kHasName) != 0) {
    scope.name = heap.string(heap.field(info, at(slot)), kLongestName);
    slot += 2;
  }
  if ((flags & kHasInferredName) != 0) {
    if (scope.name.empty()) scope.inferred_name = heap.string(heap.field(info, at(slot)), kLongestName);
    ++slot;
  }
  if (first_local > kEarlyRangeSlot) slot = kEarlyRangeSlot;
  scope.start = heap.smi(info, at(slot));
  scope.end = heap.smi(info, at(slot + 1));
  return scope;
}

// The lowest bits of a function's flags, from src/objects/function-kind.h.
enum FunctionKind : uint32_t {
  kFirstAccessor = 7,  // From here on are arrow functions and methods too, and these three.
  kAsyncFunction = 13,
  kAsyncGenerator = 18,
  kGenerator = 19,
  kFirstInitializer = 24,
  kKindBits = 31,
};

bool may_be_member(uint32_t kind) {
  return kind >= kFirstAccessor && kind != kAsyncFunction && kind != kAsyncGenerator && kind != kGenerator;
}

}  // namespace

SiteFrame Function::frame(std::optional<uint32_t> position, FrameKind kind) const {
  if (!position) return {.function = site, .kind = kind};
  const Script::Place place = script->place_of(*position);
  return {.function = site,
          .file = *place.file == site->file ? "" : *place.file,
          .line = place.line,
          .kind = kind,
          .column = place.column};
}

std::shared_ptr<Function> Functions::of(Address shared) {
  // Up to V8 11, a debugger puts that object of src/objects/debug-objects.tq between.
  constexpr uint32_t kScriptInDebugInfo = 24;
  const Layout& layout = heap_.layout();
  Address script_object = heap_.field(shared, layout.shared.script);
  if (heap_.type_of(script_object) != layout.type.script)
    script_object = heap_.field(script_object, kScriptInDebugInfo, layout.type.script);
  const std::pair key(heap_.smi(script_object, layout.script.id),
                      heap_.value<int32_t>(shared + layout.shared.id));
  if (const auto known = functions_.find(key); known != functions_.end()) return known->second;
  std::shared_ptr<Script>& script = scripts_[key.first];
  if (!script) {
    constexpr int kMostBadMapsNamed = 3;
    script = std::make_shared<Script>(heap_, script_object, host_.target());
    if (!script->map_problem().empty() && ++bad_maps_ <= kMostBadMapsNamed) {
      host_.note(fmt::format("{} keeps its own lines, since its source map cannot be used: {}",
                             script->path(), script->map_problem()));
    }
  }
  return functions_[key] = read(shared, script_object, script);
}

std::shared_ptr<Function> Functions::read(Address shared, Address script_object,
                                          const std::shared_ptr<Script>& script) {
  // Further along a line, code is minified, and neither name nor line tells its functions apart.
  constexpr uint32_t kLongestWrittenLine = 200;
  const Layout& layout = heap_.layout();
  const uint32_t kind = heap_.value<uint32_t>(shared + layout.shared.flags) & kKindBits;
  const bool is_whole_script = heap_.value<int32_t>(shared + layout.shared.id) == 0;
  const Scope scope = read_scope(heap_, heap_.field(shared, layout.shared.scope_info, layout.type.scope_info),
                                 is_whole_script);
  // Node wraps a CommonJS module in a function that starts with its text.
  const bool is_top_level = is_whole_script || (scope.start == 0 && scope.end >= script->size());
  // That of a bundle belongs to none of its sources.
  const Script::Place place =
      is_top_level ? Script::Place{&script->path(), 1} : script->place_of(scope.start);

  std::string name = !scope.name.empty() ? scope.name : scope.inferred_name;
  if (!scope.name.empty() && scope.name.size() <= scope.start) {
    // A minifier writes the name directly before the parameters, where the function starts.
    const std::string* original = script->place_of(scope.start - scope.name.size()).name;
    if (original != nullptr && !original->empty()) name = *original;
  }
  if (kind >= kFirstInitializer) name = "(class fields)";
  if (!scope.name.empty() && may_be_member(kind)) {
    const std::string_view owner = script->class_around(scope.start, heap_, script_object);
    if (!owner.empty()) name = fmt::format("{}.{}", owner, name);
  }
  if (name.empty()) name = is_top_level ? "(top level)" : "(anonymous)";
  if (place.column > kLongestWrittenLine) name += fmt::format(" (column {})", place.column);

  return std::make_shared<Function>(
      Function{std::make_shared<SiteFunction>(SiteFunction{.name = name,
                                                           .file = *place.file,
                                                           .start_line = place.line,
                                                           .module = *place.file,
                                                           .runtime = kRuntime}),
               script, scope.start});
}

Address Functions::bytecode_in(Address object) {
  constexpr uint32_t kBytecodeInInterpreterData = 8;  // src/objects/shared-function-info.tq, V8 10 to 14.
  const Layout& layout = heap_.layout();
  if (heap_.type_of(object) == layout.type.interpreter_data)
    object = heap_.field(object, kBytecodeInInterpreterData);
  kit::require(heap_.type_of(object) == layout.type.bytecode);
  return object;
}

Address Functions::bytecode_of(Address shared) {
  const Layout& layout = heap_.layout();
  const Address data = heap_.field(shared, layout.shared.data);
  return bytecode_in(heap_.type_of(data) == layout.type.code ? heap_.field(data, layout.code.data) : data);
}

void Functions::read_positions(Function& function, Address bytecode) {
  if (!function.bytecode_positions.empty()) return;
  function.bytecode_positions =
      read_position_table(heap_, heap_.field(bytecode, heap_.layout().bytecode_positions));
}

void Functions::trim() {
  constexpr size_t kMostFunctions = 100'000;
  if (functions_.size() + scripts_.size() <= kMostFunctions) return;
  functions_.clear();
  scripts_.clear();
}

}  // namespace hotline::v8
