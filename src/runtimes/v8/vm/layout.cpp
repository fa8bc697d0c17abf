#include "runtimes/v8/vm/layout.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>
#include <elf.h>

#include "base/byte_reader.h"
#include "base/c_string.h"
#include "runtimes/kit/recognition.h"

namespace hotline::v8 {
namespace {

// What V8 does not export, from src/objects/{code,bytecode-array,script}.tq and code.h in each branch.
struct Release {
  kit::Version version;
  int node;
  uint32_t code_data;  // The table follows.
  uint32_t bytecode_positions;
  uint32_t source_map_url;
};

constexpr Release kReleases[] = {
    {{10, 2}, 18, 16, 32, 112}, {{11, 3}, 20, 16, 32, 120}, {{12, 4}, 22, 8, 24, 120},
    {{13, 6}, 24, 8, 24, 120},  {{14, 1}, 25, 8, 24, 120},  {{14, 6}, 26, 8, 24, 120},
};

// One that is zero lies in no file.
int32_t integer_at(const ElfFile& elf, ElfAddress address) {
  ByteReader reader(elf.bytes_at(address));
  return reader.remaining() < sizeof(int32_t) ? 0 : reader.read<int32_t>();
}

class Constants {
 public:
  Constants(const ElfFile& elf, std::string vm) : vm_(std::move(vm)) {
    constexpr std::string_view kPrefix = "v8dbg_";
    const ElfSection* table = elf.section(".dynsym");
    const ElfSection* names = elf.section(".dynstr");
    if (table == nullptr || names == nullptr) return;
    for (ByteReader reader(table->bytes); reader.remaining() >= sizeof(Elf64_Sym);) {
      const auto symbol = reader.read<Elf64_Sym>();
      if (as_text(slice(names->bytes, symbol.st_name, kPrefix.size())) != kPrefix) continue;
      std::string_view name = c_string_in(names->bytes, symbol.st_name + kPrefix.size());
      // These end with the name of a C++ type, which often changes.
      if (name.starts_with("class_") || name.starts_with("type_")) name = name.substr(0, name.rfind("__"));
      values_[name] = integer_at(elf, ElfAddress{symbol.st_value});
    }
  }

  std::optional<int32_t> find(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  int32_t get(std::string_view name) const {
    const std::optional<int32_t> value = find(name);
    if (!value) kit::refuse(vm_, fmt::format("does not describe its structures (it lacks v8dbg_{})", name));
    return *value;
  }
  uint32_t operator()(std::string_view name) const { return get(name); }
  uint32_t operator()(std::string_view name, uint32_t otherwise) const {
    return find(name).value_or(otherwise);
  }

 private:
  std::string vm_;
  absl::flat_hash_map<std::string_view, int32_t> values_;
};

void read_types(Layout& layout, const Constants& given) {
  // After a plain function come a class's constructor and those of the typed arrays, arrays and promises.
  constexpr uint32_t kFunctionTypes = 15;
  const uint32_t function = given("type_JSFunction");
  layout.type = {.map = given("type_Map"),
                 .first_non_string = given("FirstNonstringType"),
                 .first_function = function,
                 .last_function = given("LastJSFunctionType", function + kFunctionTypes - 1),
                 .shared = given("type_SharedFunctionInfo"),
                 .shared_wrapper = given("type_SharedFunctionInfoWrapper", UINT32_MAX),
                 .scope_info = given("type_ScopeInfo"),
                 .script = given("type_Script"),
                 .bytecode = given("type_BytecodeArray"),
                 .interpreter_data = given("type_InterpreterData"),
                 .code = given("type_Code"),
                 .stream = given("type_InstructionStream", given("type_Code")),
                 .byte_array = given("type_ByteArray"),
                 .trusted_byte_array = given("type_TrustedByteArray", UINT32_MAX)};
}

void read_code(Layout& layout, const Constants& given, const Release& release) {
  // V8 11.3 exports none of its Code's plain fields.
  const uint32_t start = given("class_Code__instruction_start", 40);
  layout.code = {.stream_header = given("class_InstructionStream__instruction_start", start),
                 .start = start,
                 .size = given("class_Code__instruction_size", 56),
                 .flags = given("class_Code__flags", 48),
                 .data = release.code_data,
                 .table = release.code_data + 8,
                 .baseline_kind = given("CodeKindBaseline"),
                 .regexp_kind = release.node >= 26 ? 4U : 3U};
  const uint32_t inlinings = given("DeoptimizationDataInliningPositionsIndex", 7);
  layout.slot = {.literals = given("DeoptimizationDataLiteralArrayIndex", 2),
                 .shared = inlinings - 1,
                 .inlinings = inlinings,
                 .first_exit = inlinings + 1,
                 .entries = inlinings + 4};
  layout.has_unsigned_code_deltas = release.node >= 25;
  layout.has_known_translations = release.node >= 24;
}

void read_objects(Layout& layout, const Constants& given, const Release& release) {
  layout.map_type = given("class_Map__instance_type");
  layout.function_shared = given("class_JSFunction__shared");
  layout.bytecode_data = given("class_BytecodeArray__data");
  layout.bytecode_positions = release.bytecode_positions;
  layout.scope_first_local = given("scopeinfo_idx_first_vars");
  // The fields that are not exported lie beside these in src/objects/shared-function-info.tq, in V8 10 to 14.
  const uint32_t scope_info = given("class_SharedFunctionInfo__name_or_scope_info");
  const uint32_t flags = given("class_SharedFunctionInfo__flags");
  layout.shared = {
      .data = 8, .scope_info = scope_info, .script = scope_info + 16, .flags = flags, .id = flags + 4};
  layout.script = {.source = given("class_Script__source"),
                   .name = given("class_Script__name"),
                   .id = given("class_Script__line_ends") + 8,
                   .source_map_url = release.source_map_url};
}

void read_frames(Layout& layout, const Constants& given) {
  layout.frame = {.type = given.get("off_fp_context"),
                  .function = given.get("off_fp_function"),
                  .bytecode = given.get("off_fp_bytecode_array"),
                  .bytecode_offset = given.get("off_fp_bytecode_offset")};
  for (const std::string_view name : {"frametype_WasmFrame", "frametype_WasmToJsFrame",
                                      "frametype_WasmExitFrame", "frametype_WasmSegmentStartFrame"}) {
    if (const auto type = given.find(name)) layout.wasm_frame_markers.push_back(uint64_t{2} * *type);
  }
}

}  // namespace

std::shared_ptr<Layout> Layout::of(const ElfFile& elf) {
  if (!elf.find_export("_ZN2v87Isolate10GetCurrentEv")) return nullptr;
  const auto major = elf.find_symbol("_ZN2v88internal7Version6major_E");
  const auto minor = elf.find_symbol("_ZN2v88internal7Version6minor_E");
  if (!major || !minor) kit::refuse("The V8 in " + elf.path(), "does not tell its version");
  const kit::Version version{integer_at(elf, major->address), integer_at(elf, minor->address)};
  const Release* release = kit::find_version(kReleases, version);
  auto layout = std::make_shared<Layout>();
  layout->vm = fmt::format("V8 {} in {}", version.text(), elf.path());
  if (release == nullptr) {
    const auto node_of = [](std::string* text, const Release& each) { *text += std::to_string(each.node); };
    kit::refuse(layout->vm,
                fmt::format("is not that of a supported Node ({})", absl::StrJoin(kReleases, ", ", node_of)));
  }
  const Constants given(elf, layout->vm);
  if (given("TaggedSize") != sizeof(Address)) kit::refuse(layout->vm, "compresses its pointers");
  read_types(*layout, given);
  read_objects(*layout, given, *release);
  read_code(*layout, given, *release);
  read_frames(*layout, given);
  return layout;
}

}  // namespace hotline::v8
