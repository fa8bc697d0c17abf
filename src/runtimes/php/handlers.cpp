#include "runtimes/php/handlers.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <elf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/embedded.h"
#include "binary/unwind_index.h"

HOTLINE_EMBEDDED(php_handler_lists)

// Two arrays survive stripping: the labels and the functions, one slot for each combination of opcode
// and operand types. Impossible combinations hold the same address as the last slot, ZEND_NULL, and
// that pattern of holes finds the arrays.

namespace hotline::php {
namespace {

// One release's Zend/zend_vm_handlers.h.
struct HandlerList {
  struct Entry {
    std::string_view name;
    uint32_t first_slot;
    uint32_t slot_count;
  };
  static constexpr int kHole = -1;

  std::vector<Entry> entries;
  std::vector<int> entry_of_slot;
};

uint32_t to_number(absl::string_view text) {
  uint32_t number = 0;
  return absl::SimpleAtoi(text, &number) ? number : 0;
}

void add_to_list(HandlerList& list, absl::string_view name, absl::string_view steps, uint32_t first) {
  const bool is_null = name == "ZEND_NULL";
  uint32_t count = 0;
  for (const absl::string_view step : absl::StrSplit(steps, ',')) {
    const size_t slot = first + to_number(step);
    if (slot >= list.entry_of_slot.size()) list.entry_of_slot.resize(slot + 1, HandlerList::kHole);
    if (!is_null) list.entry_of_slot[slot] = static_cast<int>(list.entries.size());
    ++count;
  }
  if (!is_null) list.entries.push_back({{name.data(), name.size()}, first, count});
}

std::vector<HandlerList> lists_of(uint32_t version) {
  constexpr size_t kFirstRelease = 2;
  const std::string prefix = fmt::format("{}.{}.", version / 100, version % 100);
  const std::string_view text = php_handler_lists();
  std::vector<size_t> columns;
  std::vector<HandlerList> lists;
  std::vector<absl::string_view> fields;
  for (const absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    if (line.empty() || line[0] == '#') continue;
    const auto parts = absl::StrSplit(line, ' ');
    fields.assign(parts.begin(), parts.end());
    if (fields[0] == "name") {
      for (size_t column = kFirstRelease; column < fields.size(); ++column) {
        if (fields[column].substr(0, prefix.size()) == prefix) columns.push_back(column);
      }
      lists.resize(columns.size());
      continue;
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      if (fields[columns[i]] != "-")
        add_to_list(lists[i], fields[0], fields[1], to_number(fields[columns[i]]));
    }
  }
  return lists;
}

// A section's pointers as they are at ELF addresses. Packed relocations keep them in place already.
std::vector<uint64_t> relocated_words(const ElfFile& elf, const ElfSection& section) {
  std::vector<uint64_t> words(section.bytes.size() / 8);
  std::copy_n(section.bytes.begin(), words.size() * 8, reinterpret_cast<uint8_t*>(words.data()));
  const ElfSection* relocations = elf.section(".rela.dyn");
  for (ByteReader reader(relocations != nullptr ? relocations->bytes : Bytes{});
       reader.remaining() >= sizeof(Elf64_Rela);) {
    const auto relocation = reader.read<Elf64_Rela>();
    const uint64_t index = (relocation.r_offset - raw(section.address)) / 8;
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE && index < words.size()) {
      words[index] = relocation.r_addend;
    }
  }
  return words;
}

bool has_holes_of(const HandlerList& list, std::span<const uint64_t> slots) {
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if ((slots[slot] == slots.back()) != (list.entry_of_slot[slot] == HandlerList::kHole)) return false;
  }
  return true;
}

struct HandlerArrays {
  const HandlerList* list = nullptr;
  std::vector<uint64_t> labels;
  std::vector<uint64_t> functions;
};

// For each entry, whether its slots, and no others, share one address. Patch releases have regrouped a few.
std::vector<bool> confirmed_entries(const HandlerList& list, std::span<const uint64_t> slots) {
  absl::flat_hash_map<uint64_t, uint32_t> uses;
  for (const uint64_t address : slots) ++uses[address];
  std::vector<bool> confirmed;
  confirmed.reserve(list.entries.size());
  for (const auto& entry : list.entries)
    confirmed.push_back(uses[slots[entry.first_slot]] == entry.slot_count);
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const int entry = list.entry_of_slot[slot];
    if (entry != HandlerList::kHole && slots[slot] != slots[list.entries[entry].first_slot]) {
      confirmed[entry] = false;
    }
  }
  return confirmed;
}

HandlerArrays find_arrays(const ElfFile& elf, std::span<const HandlerList> lists, Range execute_ex,
                          bool has_labels) {
  // A program at a fixed address needs no relocations, and has the arrays in .rodata.
  for (const std::string_view name : {".data.rel.ro", ".rodata"}) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr) continue;
    const std::vector<uint64_t> words = relocated_words(elf, *section);
    for (const HandlerList& list : lists) {
      HandlerArrays arrays{.list = &list};
      for (size_t start = 0; start + list.entry_of_slot.size() <= words.size(); ++start) {
        const auto slots = std::span(words).subspan(start, list.entry_of_slot.size());
        if (!has_holes_of(list, slots)) continue;
        const bool are_labels =
            std::any_of(slots.begin(), slots.end(), [&](uint64_t each) { return execute_ex.contains(each); });
        (are_labels ? arrays.labels : arrays.functions).assign(slots.begin(), slots.end());
      }
      if (arrays.labels.empty() != has_labels && !arrays.functions.empty()) return arrays;
    }
  }
  return {};
}

Range function_bounds(const ElfFile& elf, uint64_t address) {
  const auto bounds = unwind_entry_bounds(elf, ElfAddress{address});
  return bounds ? Range{raw(bounds->address), bounds->size} : Range{address, 0};
}

}  // namespace

Handlers::Handlers(const ElfFile& elf, uint32_t version, Range execute_ex, bool has_labels)
    : hot_(execute_ex) {
  const std::vector<HandlerList> lists = lists_of(version);
  const auto [list, labels, functions] = find_arrays(elf, lists, execute_ex, has_labels);
  if (list == nullptr) return;

  std::vector<uint64_t> bounds = labels;
  for (const uint64_t label : labels) {
    if (hot_.contains(label)) interpreter_body_ = label + 1;
    if (!in_interpreter(label)) cold_ = function_bounds(elf, label);
  }
  bounds.insert(bounds.end(), {hot_.start + hot_.size, cold_.start + cold_.size, UINT64_MAX});
  std::sort(bounds.begin(), bounds.end());

  const std::vector<bool> label_confirmed = confirmed_entries(*list, has_labels ? labels : functions);
  const std::vector<bool> function_confirmed = confirmed_entries(*list, functions);
  for (size_t i = 0; i < list->entries.size(); ++i) {
    if (!function_confirmed[i]) continue;
    const auto& entry = list->entries[i];
    Handler& handler = handlers_.emplace_back(
        Handler{.name = entry.name, .function = function_bounds(elf, functions[entry.first_slot])});
    if (!has_labels) {
      handler.label = handler.function;
    } else if (const uint64_t label = labels[entry.first_slot]; label_confirmed[i] && in_interpreter(label)) {
      handler.label = {label, *std::upper_bound(bounds.begin(), bounds.end() - 1, label) - label};
    }
  }
  std::sort(handlers_.begin(), handlers_.end(),
            [](const Handler& a, const Handler& b) { return a.function.start < b.function.start; });
  for (uint32_t i = 0; i < handlers_.size(); ++i) {
    if (handlers_[i].label.size != 0) by_label_[handlers_[i].label.start] = i;
  }
}

const Handlers::Handler* Handlers::at_label(uint64_t label) const {
  const auto found = by_label_.find(label);
  return found == by_label_.end() ? nullptr : &handlers_[found->second];
}

const Handlers::Handler* Handlers::function_around(uint64_t address) const {
  const auto after = std::partition_point(handlers_.begin(), handlers_.end(), [&](const Handler& each) {
    return each.function.start <= address;
  });
  return after != handlers_.begin() && after[-1].function.contains(address) ? &after[-1] : nullptr;
}

std::vector<CodeRange> Handlers::code_map(uint64_t bias) const {
  std::vector<CodeRange> ranges;
  for (const Handler& handler : handlers_) {
    for (const Range range :
         {in_interpreter(handler.label.start) ? handler.label : Range{}, handler.function}) {
      if (range.size != 0) ranges.push_back({range.start + bias, range.size, std::string(handler.name)});
    }
  }
  std::sort(ranges.begin(), ranges.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  return ranges;
}

}  // namespace hotline::php
