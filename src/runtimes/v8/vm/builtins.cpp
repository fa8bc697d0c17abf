#include "runtimes/v8/vm/builtins.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/c_string.h"
#include "binary/unwind_index.h"
#include "runtimes/kit/fields.h"
#include "runtimes/kit/recognition.h"
#include "runtimes/v8/v8.h"

namespace hotline::v8 {
namespace {

constexpr size_t kFewestBuiltins = 1000;
constexpr size_t kSmallestBlob = 512 << 10;

// BuiltinMetadata, in src/builtins/builtins.cc.
struct Description {
  Address name;
  uint32_t kind;  // Those that JavaScript can call come first, and the handlers near the end.
  uint32_t padding;
  uint64_t data;
};

size_t find_bytes(Bytes bytes, std::string_view wanted, size_t from = 0) {
  if (from >= bytes.size()) return std::string_view::npos;
  const void* found = memmem(&bytes[from], bytes.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const uint8_t*>(found) - bytes.data();
}

// Their table is the one that starts with a pointer to the first built-in's name.
std::vector<Description> read_descriptions(const ElfFile& elf, const Memory& live, uint64_t bias,
                                           size_t count) {
  constexpr char kFirstName[] = "DeoptimizationEntry_Eager";
  const ElfSection* constants = elf.section(".rodata");
  kit::require(constants != nullptr);
  const size_t at = find_bytes(constants->bytes, {kFirstName, sizeof kFirstName});
  kit::require(at != std::string_view::npos);
  const Address name = bias + raw(constants->address) + at;
  const std::string_view pointer(reinterpret_cast<const char*>(&name), sizeof name);
  const kit::VmMemory memory(live);
  const auto table_in = [&](const ElfSection& section, Bytes bytes) {
    const size_t found = find_bytes(bytes, pointer);
    return found == std::string_view::npos ? 0 : bias + raw(section.address) + found;
  };
  Address table = 0;
  if (const ElfSection* relocated = elf.section(".data.rel.ro"))
    table = table_in(*relocated, memory.values<uint8_t>(bias + raw(relocated->address), relocated->size));
  return memory.values<Description>(table != 0 ? table : table_in(*constants, constants->bytes), count);
}

// The longest run of words that all point into the blob.
std::vector<uint32_t> read_entries(const LiveMemory& memory, Address isolate,
                                   const Builtins::OffsetOf& offset_of) {
  constexpr size_t kWordsSearched = 12 << 10;
  std::vector<Address> words(kWordsSearched);
  memory.read_prefix(isolate, {reinterpret_cast<uint8_t*>(words.data()), words.size() * sizeof(Address)});
  std::vector<uint32_t> run;
  for (const Address word : words) {
    if (const auto offset = offset_of(word)) {
      run.push_back(*offset);
    } else if (run.size() >= kFewestBuiltins) {
      return run;
    } else {
      run.clear();
    }
  }
  return {};
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view each) { return name.starts_with(each); });
}

Builtin::Role role_of(std::string_view name, bool is_function, bool is_handler) {
  using enum Builtin::Role;
  if (is_function) return function;
  if (is_handler) return handler;
  if (starts_with_any(name, {"InterpreterEntryTrampoline", "InterpreterEnterAt", "Baseline"}))
    return interpreter;
  return starts_with_any(name, {"RecordWrite", "EphemeronKeyBarrier", "IndirectPointerBarrier"}) ? barrier
                                                                                                 : helper;
}

}  // namespace

std::string javascript_name(std::string_view builtin) {
  constexpr std::string_view kPrototype = "Prototype";
  for (const std::string_view inner : {"Continuation", "Closure", "Loop", "Element", "Lazy", "Helper"}) {
    if (builtin.find(inner) != builtin.npos) return {};
  }
  if (builtin.starts_with("Fast")) builtin.remove_prefix(std::size("Fast") - 1);
  if (builtin.ends_with("Constructor")) return std::string(builtin.substr(0, builtin.rfind("Constructor")));
  const auto member = [](std::string_view owner, std::string_view name) {
    return name.empty() ? "" : fmt::format("{}{}{}", owner, absl::ascii_tolower(name[0]), name.substr(1));
  };
  if (const size_t at = builtin.find(kPrototype); at != builtin.npos && !builtin.ends_with("PrototypeOf"))
    return member(std::string(builtin.substr(0, at)) + ".", builtin.substr(at + kPrototype.size()));
  if (builtin.starts_with("Global")) return member("", builtin.substr(std::size("Global") - 1));
  for (const std::string_view owner :
       {"ArrayBuffer", "Array", "TypedArray", "String", "Object", "Math", "Number", "Promise", "Reflect",
        "Atomics", "WeakMap", "WeakSet", "Map"}) {
    if (!builtin.starts_with(owner)) continue;
    std::string_view name = builtin.substr(owner.size());
    if (name.starts_with(kPrototype)) name.remove_prefix(kPrototype.size());
    return member(std::string(owner) + ".", name);
  }
  return {};
}

Builtins::Builtins(std::shared_ptr<const ElfFile> elf, std::shared_ptr<const Layout> layout)
    : elf_(std::move(elf)), layout_(std::move(layout)) {
  // The blob fills the widest gap between the functions that have unwind entries.
  const std::vector<uint64_t> starts = unwind_entry_starts(*elf_);
  uint64_t size = 0;
  for (size_t i = 1; i < starts.size(); ++i) {
    if (starts[i] - starts[i - 1] <= std::max(size, kSmallestBlob)) continue;
    const auto before = unwind_entry_bounds(*elf_, ElfAddress{starts[i - 1]});
    const ElfAddress gap{starts[i - 1] + (before ? before->size : 0)};
    const Bytes bytes = slice(elf_->bytes_at(gap), 0, starts[i] - raw(gap));
    if (bytes.size() <= size) continue;
    start_ = gap;
    code_ = bytes;
    size = bytes.size();
  }
  if (size < kSmallestBlob) kit::refuse(layout_->vm, "has no built-ins where Node has them");
}

std::optional<uint32_t> Builtins::offset_of_copy(const Memory& memory, const Mapping& mapping) const {
  constexpr size_t kSlack = 64 << 10;
  constexpr size_t kCompared = 512;
  const uint64_t size = mapping.end - mapping.start;
  if (mapping.image || size + kSlack < code_.size() || size > code_.size() + kSlack) return std::nullopt;
  const auto head = memory.read_bytes(mapping.start, kCompared);
  if (!head || (*head)[0] == 0) return std::nullopt;
  const size_t found = find_bytes(code_.first(kSlack), as_text(*head));
  return found == std::string_view::npos ? std::nullopt : std::optional<uint32_t>(found);
}

void Builtins::learn(const LiveMemory& memory, uint64_t bias, Address isolate, const OffsetOf& offset_of) {
  const std::vector<uint32_t> entries = read_entries(memory, isolate, offset_of);
  kit::require(!entries.empty());
  const std::vector<Description> descriptions = read_descriptions(*elf_, memory, bias, entries.size());
  const auto name_of = [&](const Description& each) {
    return c_string_in(elf_->bytes_at(ElfAddress{each.name - bias}));
  };
  const auto sort = std::ranges::find(descriptions, "ArrayPrototypeSort", name_of);
  kit::require(sort != descriptions.end() && name_of(descriptions.back()).ends_with("Handler"));
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string_view name = name_of(descriptions[i]);
    const bool is_function = descriptions[i].kind != 0 && descriptions[i].kind <= sort->kind;
    const bool is_handler = name.ends_with("Handler") && descriptions[i].kind + 1 >= descriptions.back().kind;
    const std::string shown = is_function ? javascript_name(name) : "";
    all_.push_back(
        {entries[i], role_of(name, is_function, is_handler), shown.empty(),
         Site(shown.empty() ? named_frame(fmt::format("Builtins_{}", name), FrameKind::stub, kRuntime)
                            : named_frame(shown, FrameKind::builtin, kRuntime))});
  }
  std::ranges::sort(all_, {}, &Builtin::offset);
  for (const Builtin& each : all_) offsets_.push_back(each.offset);
}

const Builtin* Builtins::at(uint32_t offset) const {
  const size_t after = std::ranges::upper_bound(offsets_, offset) - offsets_.begin();
  return after == 0 ? nullptr : &all_[after - 1];
}

size_t Builtins::bytecode_size(Bytes bytecode) {
  // Bytecodes::kBytecodeSizes is found by the sizes of its first bytecodes: two prefixes, and breakpoints.
  constexpr std::string_view kSingleRow = "\1\1\1\1\1\2\3\4\5\5\6";
  constexpr std::string_view kDoubleRow = "\1\1\1\1\1\3\5\7\x09";
  constexpr size_t kRows = 3;
  if (!bytecode_sizes_) {
    const ElfSection* constants = elf_->section(".rodata");
    const Bytes bytes = constants != nullptr ? constants->bytes : Bytes{};
    const size_t first = find_bytes(bytes, kSingleRow);
    const size_t count = find_bytes(bytes, kDoubleRow, first) - first;
    bytecode_sizes_ = count <= UINT8_MAX + 1 ? slice(bytes, first, kRows * count) : Bytes{};
  }
  const size_t count = bytecode_sizes_->size() / kRows;
  const size_t row = bytecode[0] < kRows - 1 ? bytecode[0] + 1 : 0;
  const size_t prefix = row == 0 ? 0 : 1;
  kit::require(prefix < bytecode.size() && bytecode[prefix] < count);
  return prefix + std::max<size_t>((*bytecode_sizes_)[row * count + bytecode[prefix]], 1);
}

}  // namespace hotline::v8
