#include "binary/dwarf/debug_info.h"

#include <dwarf.h>
#include <elf.h>

#include <future>
#include <numeric>
#include <thread>

#include "binary/demangle.h"
#include "binary/dwarf/cpp_names.h"

namespace hotline::dwarf {
namespace {

constexpr size_t kUnitsWorthAThread = 8;
constexpr size_t kMostIndexingThreads = 8;

// Linkers keep the DWARF of the code that they discard, and move it to address 0 or thereabouts.
uint64_t start_of_code(const ElfFile& elf) {
  uint64_t start = UINT64_MAX;
  for (const ElfSection& section : elf.sections()) {
    if ((section.flags & SHF_EXECINSTR) != 0) start = std::min(start, raw(section.address));
  }
  return start;
}

std::unique_ptr<File> open_supplement(const ElfFile& holder, DebugFiles& debug_files) {
  const auto elf = debug_files.supplement_of(holder);
  return elf ? std::make_unique<File>(read_sections(elf)) : nullptr;
}

// `user` decides for the units that dwz makes, which have no language.
bool is_cpp(const Unit& unit, const Unit& user) {
  constexpr uint64_t kCpp17 = 0x2a;
  constexpr uint64_t kCpp20 = 0x2b;
  const Value own = unit.root().value(DW_AT_language);
  const uint64_t language = (own ? own : user.root().value(DW_AT_language)).number;
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 || language == kCpp17 ||
         language == kCpp20;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& binary, const std::shared_ptr<const ElfFile>& holder,
                     DebugFiles& debug_files, SymbolNamer symbol_name)
    : code_start_(start_of_code(*holder)),
      symbol_name_(std::move(symbol_name)),
      supplement_(open_supplement(*holder, debug_files)),
      file_(read_sections(holder), supplement_.get()),
      unit_map_(file_, code_start_),
      split_files_(binary, debug_files) {}

std::vector<SiteFrames> DebugInfo::lookup(std::span<const ElfAddress> addresses) {
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      if (damage_.empty()) damage_ = error.what();
    }
  };
  // In order of address, neighbours find their tables still in the processor's cache.
  std::vector<uint32_t> order(addresses.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return addresses[a] < addresses[b]; });
  std::vector<UnitIndex*> units(addresses.size());
  std::vector<UnitIndex*> unindexed;
  for (const uint32_t i : order) {
    guarded([&] { units[i] = open_unit(raw(addresses[i]), unindexed); });
  }
  index_units(unindexed);
  std::vector<SiteFrames> frames(addresses.size());
  for (const uint32_t i : order) {
    if (units[i] == nullptr) continue;
    if (units[i]->damage.empty()) {
      guarded([&] { frames[i] = frames_at(*units[i], raw(addresses[i])); });
    } else if (damage_.empty()) {
      damage_ = units[i]->damage;
    }
  }
  return frames;
}

DebugInfo::UnitIndex* DebugInfo::open_unit(uint64_t address, std::vector<UnitIndex*>& unindexed) {
  const auto offset = unit_map_.find(address);
  if (!offset) return nullptr;
  if (const auto [known, is_new] = units_.try_emplace(*offset); !is_new) return known->second.get();
  Unit& unit = file_.unit_at(*offset);
  Unit* split = unit.split_id() ? split_files_.complete(unit) : nullptr;
  auto index = std::make_unique<UnitIndex>(
      UnitIndex{.entries = split ? split : &unit, .lines = std::make_unique<LineTable>(unit)});
  unindexed.push_back(index.get());
  return (units_[*offset] = std::move(index)).get();
}

// Indexing a unit changes nothing outside it, so threads can share the work.
void DebugInfo::index_units(const std::vector<UnitIndex*>& units) const {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = 0; (i = next++) < units.size();) {
      UnitIndex& unit = *units[i];
      try {
        unit.lines->read_rows(code_start_);
        unit.instances = FunctionIndex(*unit.entries, code_start_);
        unit.functions.resize(unit.instances.size());
      } catch (const Error& error) {
        unit.damage = error.what();
      }
    }
  };
  const size_t wanted = std::min(units.size() / kUnitsWorthAThread, kMostIndexingThreads);
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < wanted && i < std::thread::hardware_concurrency(); ++i)
    helpers.push_back(std::async(work));
  work();
  for (auto& helper : helpers) helper.get();
}

LineTable& DebugInfo::files_of(const Unit& unit) {
  const auto [offset, directory] = unit.root().values(DW_AT_stmt_list, DW_AT_comp_dir);
  const std::tuple key(&unit.file(), offset ? offset.number : UINT64_MAX, unit.text(directory));
  return file_lists_.try_emplace(key, unit).first->second;
}

SiteFrames DebugInfo::frames_at(UnitIndex& unit, uint64_t address) {
  SiteFrames frames;
  const LineTable::Row* row = unit.lines->find(address);
  uint64_t file = row ? row->file : UINT64_MAX;
  uint32_t line = row ? row->line : 0;
  const auto add_frame = [&](const Function& function, bool inlined) {
    SiteFrame& frame = frames.emplace_back();
    frame.function = function;
    frame.kind = FrameKind::native;
    frame.inlined = inlined;
    const std::string& path = unit.lines->path(file);
    if (!function || path != function->file) frame.file = path;
    frame.line = path.empty() ? 0 : line;
  };
  const auto innermost = unit.instances.find(address);
  if (!innermost && row != nullptr) add_frame(nullptr, false);
  const uint32_t first = innermost.value_or(FunctionIndex::kNotInlined);
  size_t depth = 0;
  for (uint32_t i = first; i != FunctionIndex::kNotInlined; i = unit.instances[i].caller) ++depth;
  frames.reserve(depth);
  for (uint32_t i = first; i != FunctionIndex::kNotInlined;) {
    const FunctionIndex::Instance& instance = unit.instances[i];
    add_frame(function_of(unit, i), instance.caller != FunctionIndex::kNotInlined);
    file = instance.call_file;
    line = instance.call_line;
    i = instance.caller;
  }
  return frames;
}

const DebugInfo::Function& DebugInfo::function_of(UnitIndex& unit, uint32_t instance) {
  Function& function = unit.functions[instance];
  if (function) return function;
  const Value origin = unit.instances[instance].origin;
  if (const Die die = unit.entries->die(origin)) {
    Function& shared = functions_[std::pair(die.unit, die.offset)];
    if (!shared) shared = describe(unit, origin, die);
    function = shared;
  }
  return function;
}

DebugInfo::Function DebugInfo::describe(const UnitIndex& unit, Value origin, const Die& die) {
  const Declaration declared(die);
  SiteFunction function = place_of(unit, declared);
  // Each unit describes anew what it inlines from headers, but the linker leaves one copy of a name.
  Function* twin =
      is_mangled(declared.linkage_name) ? &by_mangled_name_[declared.linkage_name.data()] : nullptr;
  if (twin && *twin && (*twin)->file == function.file && (*twin)->start_line == function.start_line)
    return *twin;
  function.name = name_of(unit, origin, declared);
  if (function.name.empty()) return nullptr;
  function.name.shrink_to_fit();
  Function described = std::make_shared<const SiteFunction>(std::move(function));
  if (twin) *twin = described;
  return described;
}

SiteFunction DebugInfo::place_of(const UnitIndex& unit, Declaration declared) {
  // gcc places a lambda's class, but not its operator().
  if (declared.file_unit == nullptr && declared.name.starts_with("operator()")) {
    if (const Die scope = declared.last.enclosing_scope()) declared = Declaration(scope);
  }
  SiteFunction function{.start_line = declared.line, .runtime = RuntimeKind::native};
  if (declared.file_unit != nullptr) {
    LineTable& files = declared.file_unit == unit.entries ? *unit.lines : files_of(*declared.file_unit);
    function.file = files.path(declared.file);
  }
  // With link-time optimisation, -ffile-prefix-map may reach the declarations' unit but not the code's.
  if (!function.file.empty() && !function.file.starts_with('/')) {
    function.file = unit.lines->completed_path(function.file);
  }
  return function;
}

std::string DebugInfo::name_of(const UnitIndex& unit, Value origin, const Declaration& declared) {
  if (is_mangled(declared.linkage_name) || is_in_fortran_module(declared.linkage_name) ||
      declared.name.empty()) {
    std::string name = demangle(declared.linkage_name);
    if (!is_mangled(name) || declared.name.empty()) return name;
  }
  // In C a linkage name is an alias such as __GI_read, which no caller wrote.
  if (!is_cpp(*declared.last.unit, *unit.entries)) return std::string(declared.name);
  // The symbol of a copy that is not inlined is exact, unless the linker merged that copy with another.
  if (const auto address = unit.instances.address_of(origin)) {
    std::string symbol = symbol_name_(ElfAddress{*address});
    const std::string_view stem = declared.name.substr(0, declared.name.find('<'));
    if (!is_mangled(symbol) && symbol.find(stem) != std::string::npos) return symbol;
  }
  return declared.last.unit->describes_types() ? spell_cpp_function(declared, spellings_)
                                               : std::string(declared.name);
}

}  // namespace hotline::dwarf
