#include "binary/symbolizer.h"

#include <utility>

#include "base/text.h"
#include "binary/dwarf/debug_info.h"
#include "binary/go/names.h"
#include "binary/merged_functions.h"
#include "binary/signal_return.h"

namespace hotline {
namespace {

bool has_dwarf(const ElfFile& elf) { return find_stored_section(elf, ".debug_info") != nullptr; }

}  // namespace

struct Symbolizer::State {
  std::shared_ptr<const ElfFile> binary;
  DebugFiles debug_files;
  bool is_open = false;
  bool found_damage = false;
  bool has_sought_go = false;
  std::optional<go::Names> go_names;
  std::shared_ptr<const ElfFile> dwarf_holder;
  std::vector<std::shared_ptr<const ElfFile>> symbol_files;
  std::optional<dwarf::DebugInfo> debug_info;
  std::optional<SymbolTable> symbols;
  std::optional<MergedFunctions> merged;
  // With and without the names of the others that share its code.
  absl::flat_hash_map<std::shared_ptr<const SiteFunction>, std::shared_ptr<const SiteFunction>> qualified;
  absl::flat_hash_map<const SymbolTable::Symbol*, std::shared_ptr<const SiteFunction>> symbol_functions;

  void note_damage(const ElfFile& file, std::string_view cause) {
    if (std::exchange(found_damage, true)) return;
    debug_files.note(fmt::format("the debug information in {} is damaged ({}); install or build it again",
                                 file.path(), cause));
  }

  // Go's own tables come first: they are always there, and take no time to open.
  template <typename Answer>
  Answer ask_go(Answer (go::Names::*question)(ElfAddress), ElfAddress address) {
    try {
      if (!std::exchange(has_sought_go, true)) {
        if (auto program = go::Program::read(*binary)) go_names.emplace(std::move(program));
      }
      return go_names ? (*go_names.*question)(address) : Answer{};
    } catch (const Error& error) {
      if (go_names) {
        note_damage(*binary, error.what());
      } else {
        debug_files.note(error.what());
      }
      return {};
    }
  }

  std::vector<SiteFrames> lookup_native(std::span<const ElfAddress> addresses) {
    std::vector<SiteFrames> frames(addresses.size());
    if (addresses.empty()) return frames;
    open();
    if (debug_info) {
      frames = debug_info->lookup(addresses);
      if (!debug_info->damage().empty()) note_damage(*dwarf_holder, debug_info->damage());
    }
    for (size_t i = 0; i < addresses.size(); ++i) complete(addresses[i], frames[i]);
    return frames;
  }

  void open() {
    if (std::exchange(is_open, true)) return;
    dwarf_holder = has_dwarf(*binary) ? binary : debug_files.debug_file_of(*binary);
    if (dwarf_holder && dwarf_holder != binary) symbol_files.push_back(dwarf_holder);
    try {
      if (!dwarf_holder) {
        if (auto mini = read_mini_debug_info(*binary)) symbol_files.push_back(std::move(mini));
      } else if (has_dwarf(*dwarf_holder)) {
        debug_info.emplace(*binary, dwarf_holder, debug_files, [this](ElfAddress address) {
          const auto function = symbol_function(address);
          return function ? function->name : "";
        });
      }
    } catch (const Error& error) {
      note_damage(dwarf_holder ? *dwarf_holder : *binary, error.what());
    }
  }

  // A file that is rewritten in place changes under its mapping, and then describes another build.
  bool is_rewritten() {
    for (const ElfFile* file : {binary.get(), dwarf_holder.get()}) {
      if (file == nullptr || !file->file().changed()) continue;
      debug_files.note(fmt::format(
          "{} was overwritten while in use, so it names nothing more; replace such a file by renaming",
          file->path()));
      return true;
    }
    return false;
  }

  const SymbolTable::Symbol* find_symbol(ElfAddress address) {
    if (!symbols) symbols.emplace(*binary, symbol_files);
    return symbols->find(address);
  }

  std::shared_ptr<const SiteFunction> symbol_function(ElfAddress address) {
    const SymbolTable::Symbol* symbol = find_symbol(address);
    if (symbol == nullptr) return nullptr;
    auto& function = symbol_functions[symbol];
    if (!function) {
      function = std::make_shared<const SiteFunction>(
          SiteFunction{.name = symbol->display_name(), .runtime = RuntimeKind::native});
    }
    return function;
  }

  // Gives a function to each frame that DWARF left without one.
  void complete(ElfAddress address, SiteFrames& frames) {
    if (frames.empty()) {
      auto function = symbol_function(address);
      if (function) frames.push_back({.function = std::move(function), .kind = FrameKind::native});
    }
    if (frames.empty() && is_in_signal_return(*binary, address))
      frames.push_back(named_frame(std::string(kSignalReturnName), FrameKind::native, RuntimeKind::native));
    for (SiteFrame& frame : frames) {
      if (!frame.function && !frame.inlined) frame.function = symbol_function(address);
      if (frame.function) continue;
      const SiteFrame unknown =
          unknown_frame(frame.inlined ? "inlined function"
                                      : fmt::format("{}+{:#x}", base_name(binary->path()), raw(address)));
      frame.function = unknown.function;
      frame.kind = unknown.kind;
    }
    if (!frames.empty()) mark_merged(address, frames.back().function);
  }

  void mark_merged(ElfAddress address, std::shared_ptr<const SiteFunction>& function) {
    if (!merged) merged.emplace(*binary, symbol_files.empty() ? *binary : *symbol_files.front());
    if (!merged->has(address)) return;
    auto& marked = qualified[function];
    if (!marked) {
      SiteFunction copy = *function;
      copy.name += merged->others_at(address, function->name);
      marked = std::make_shared<const SiteFunction>(std::move(copy));
    }
    function = marked;
  }
};

Symbolizer::Symbolizer(std::shared_ptr<const ElfFile> elf, FileOpener open_beside, bool waits_for_downloads)
    : state_(new State{.binary = std::move(elf),
                       .debug_files = DebugFiles(std::move(open_beside), waits_for_downloads)}) {}

Symbolizer::~Symbolizer() = default;

std::vector<SiteFrames> Symbolizer::lookup(std::span<const ElfAddress> addresses) {
  State& state = *state_;
  std::vector<SiteFrames> frames(addresses.size());
  if (addresses.empty() || state.is_rewritten()) return frames;
  std::vector<ElfAddress> others;
  for (size_t i = 0; i < addresses.size(); ++i) {
    frames[i] = state.ask_go(&go::Names::lookup, addresses[i]);
    if (!state.go_names) return state.lookup_native(addresses);
    if (frames[i].empty()) others.push_back(addresses[i]);
  }
  std::vector<SiteFrames> native = state.lookup_native(others);
  auto next = native.begin();
  for (SiteFrames& each : frames) {
    if (each.empty()) each = std::move(*next++);
  }
  return frames;
}

std::optional<ElfSymbol> Symbolizer::symbol_at(ElfAddress address) {
  if (const auto function = state_->ask_go(&go::Names::function_at, address)) return function;
  state_->open();
  const SymbolTable::Symbol* symbol = state_->find_symbol(address);
  if (symbol == nullptr) return std::nullopt;
  return ElfSymbol{ElfAddress{symbol->start}, symbol->end - symbol->start};
}

const std::vector<std::string>& Symbolizer::notes() const { return state_->debug_files.notes(); }

const std::string& Symbolizer::wanted_download() const { return state_->debug_files.wanted_download(); }

bool Symbolizer::has_debug_info() const {
  return state_->debug_info && !state_->dwarf_holder->file().changed();
}

bool Symbolizer::found_damage() const { return state_->found_damage; }

}  // namespace hotline
