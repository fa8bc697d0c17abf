#include "runtimes/php/function_finder.h"

#include <algorithm>
#include <bit>

namespace hotline::php {
namespace {

constexpr uint32_t kMaxOplines = 1 << 18;
constexpr size_t kMaxLastingEntries = 1 << 18;
constexpr size_t kLargestFunctionSize = 256;
constexpr uint32_t kMaxFramelessFunctions = 4096;
constexpr Nanoseconds kYoungProcess = 2 * kSecond;

ReadMemory reader_of(const Memory& memory) {
  return [&memory](uint64_t address, std::span<uint8_t> out) { return memory.read_into(address, out); };
}

std::optional<std::string_view> copied_string(const SnapshotMemory& memory, Address address) {
  const auto header = memory.read<StringHeader>(address);
  if (!header || !header->is_sane()) return std::nullopt;
  const std::string_view bytes = as_text(memory.view(address, sizeof *header + header->size + 1));
  if (bytes.empty() || bytes[sizeof *header + header->size] != '\0') return std::nullopt;
  return bytes.substr(sizeof *header, header->size);
}

// The JIT replaces handlers as it goes.
bool same_instruction(Opline a, const Opline& b) {
  a.handler = b.handler;
  return a == b;
}

}  // namespace

struct FunctionFinder::Header : FunctionStart {
  Address file = 0;
  Address oplines = 0;
  Address variable_names = 0;
  uint32_t opline_count = 0;
  uint32_t start_line = 0;
  uint32_t end_line = 0;

  bool is_named_user_function() const { return type == user && name != 0 && (flags & kTrampoline) == 0; }
};

bool FunctionFinder::LiveOrShared::read_into(Address address, std::span<uint8_t> out) const {
  const auto reads = [&](const Memory* memory) { return memory->read_into(address, out); };
  return reads(&finder_.host_.target().memory) ||
         (finder_.vm_.in_opcache(address) && std::ranges::any_of(finder_.lasting_->sharers, reads));
}

FunctionFinder::~FunctionFinder() { std::erase(lasting_->sharers, &host_.target().memory); }

void FunctionFinder::use(std::shared_ptr<LastingCode> lasting) {
  lasting_ = std::move(lasting);
  lasting_->sharers.push_back(&host_.target().memory);
}

void FunctionFinder::drop_what_is_stale() {
  functions_.trim();
  const size_t entries = lasting_->functions.size() + lasting_->calls.size() + lasting_->names.size();
  if (lasting_->epoch != functions_.epoch() || entries > kMaxLastingEntries) {
    lasting_->start_afresh(lasting_->generation, functions_.epoch());
  }
}

void FunctionFinder::begin_sample(const SnapshotMemory& memory) {
  memory_ = &memory;
  drop_what_is_stale();
  if (!vm_.serves_from_opcache()) return;
  const auto generation = memory.read<Opcache::Generation>(vm_.opcache->generation);
  if (generation && *generation != lasting_->generation) {
    lasting_->start_afresh(*generation, functions_.epoch());
  }
}

bool FunctionFinder::lasts(const CallFrame& frame) const {
  if (vm_.sapi != Vm::Sapi::command_line) return vm_.in_opcache(frame.function);
  return (frame.call_info & (CallFrame::kRunsClosure | CallFrame::kRunsFile)) == 0;
}

// Whether what was read late is what the sample saw: opcache may have restarted in between.
bool FunctionFinder::late_reads_hold() {
  if (!late_.was_read() || !vm_.serves_from_opcache()) return true;
  if (live_.read<Opcache::Generation>(vm_.opcache->generation) == lasting_->generation) return true;
  lasting_->names.clear();
  return false;
}

std::optional<FunctionFinder::Header> FunctionFinder::read_header(const Memory& memory,
                                                                  Address function) const {
  const Layout& layout = vm_.layout();
  const auto start = memory.read<FunctionStart>(function);
  if (!start) return std::nullopt;
  Header header{*start};
  if (header.type == Header::builtin ||
      (header.type == Header::user && (header.flags & Header::kTrampoline) != 0)) {
    return header;
  }
  uint8_t bytes[kLargestFunctionSize];
  if (!memory.read_into(function, {bytes, layout.function_size()})) return std::nullopt;
  const auto take = [&](auto& field, uint32_t offset) { std::memcpy(&field, bytes + offset, sizeof field); };
  take(header.file, layout.file);
  take(header.oplines, layout.oplines);
  take(header.variable_names, layout.variable_names);
  take(header.opline_count, layout.opline_count);
  take(header.start_line, layout.start_line);
  take(header.end_line, layout.end_line);
  const bool is_sane = (header.type == Header::user || header.type == Header::evaluated) &&
                       header.file != 0 && header.opline_count != 0 && header.oplines % 8 == 0;
  return is_sane ? std::optional(header) : std::nullopt;
}

// Opcache's names are kept, and any other only for the function at hand.
std::optional<std::string_view> FunctionFinder::read_late(Address address, bool is_class) {
  NamesByAddress& names = vm_.in_opcache(address) ? lasting_->names : late_names_;
  if (const auto known = names.find(address); known != names.end()) return known->second;
  auto text = read_string(reader_of(late_),
                          is_class ? late_.read<Address>(address + kClassNameOffset).value_or(0) : address);
  if (!text) return std::nullopt;
  return names.emplace(address, std::move(*text)).first->second;
}

std::optional<std::string_view> FunctionFinder::name_at(Address string) {
  if (string == 0) return "";
  if (const auto kept = lasting_->names.find(string); kept != lasting_->names.end()) return kept->second;
  const auto copied = copied_string(*memory_, string);
  return copied || !stays_put(string) ? copied : read_late(string);
}

std::optional<std::string_view> FunctionFinder::class_name_at(Address scope) {
  if (scope == 0) return "";
  if (const auto kept = lasting_->names.find(scope); kept != lasting_->names.end()) return kept->second;
  if (const auto string = memory_->word(scope + kClassNameOffset)) return name_at(*string);
  return stays_put(scope) ? read_late(scope, true) : std::nullopt;
}

std::optional<Identity> FunctionFinder::identify(const Header& header) {
  // A file that a method includes shares its scope, but is no member of the class.
  const auto class_name = class_name_at(header.name == 0 ? 0 : header.scope);
  const auto name = name_at(header.name);
  const auto file = name_at(header.file);
  if (!class_name || !name || !file || (name->empty() && file->empty())) return std::nullopt;
  return Identity{*class_name, *name, *file, header.start_line, header.end_line, header.opline_count};
}

// A generator becomes the current frame just before it is linked, and a recipe then reaches no further.
// The main script of a command line is worth knowing even so.
const PlacedFunction* FunctionFinder::find(const CallFrame& frame) {
  const PlacedFunction* placed = look_up(frame);
  if (frame.caller != 0 || vm_.sapi != Vm::Sapi::command_line ||
      (frame.call_info & CallFrame::kRunsFile) == 0) {
    return placed;
  }
  if (placed != nullptr) main_script_ = {frame.function, *placed};
  const bool is_main_script =
      main_script_.first == frame.function && main_script_.second.index_of(frame.opline);
  return is_main_script ? &main_script_.second : placed;
}

const Site* FunctionFinder::known_call(const CallFrame& frame) const {
  if (!lasts(frame)) return nullptr;
  const auto known = lasting_->calls.find({frame.function, frame.opline});
  return known == lasting_->calls.end() ? nullptr : &known->second;
}

const Site& FunctionFinder::keep_call(const CallFrame& frame, SiteFrame&& site) {
  return lasting_->calls.try_emplace({frame.function, frame.opline}, std::move(site)).first->second;
}

const PlacedFunction* FunctionFinder::look_up(const CallFrame& frame) {
  const bool may_last = lasts(frame);
  if (may_last) {
    if (const auto known = lasting_->functions.find(frame.function); known != lasting_->functions.end()) {
      return &known->second;
    }
  }
  if (functions_.overfull()) return nullptr;
  late_.forget();
  late_names_.clear();
  auto header = read_header(*memory_, frame.function);
  if (!header && may_last) {
    header = read_header(late_, frame.function);
    if (header && !header->is_named_user_function()) return nullptr;
  }
  if (!header) return nullptr;

  found_ = {.lasting = may_last && header->is_named_user_function()};
  if (header->type == Header::builtin) {
    found_.role = header->name == 0 ? PlacedFunction::Role::nameless_builtin : PlacedFunction::Role::builtin;
  } else if ((header->flags & Header::kTrampoline) != 0) {
    found_.role = PlacedFunction::Role::trampoline;
  }
  if (found_.role > PlacedFunction::Role::builtin) return &found_;

  const auto identity = identify(*header);
  if (!identity) return nullptr;
  if (found_.role == PlacedFunction::Role::user) return place_user_function(frame, *header, *identity);
  found_.function = functions_.find(*identity);
  return late_reads_hold() ? &found_ : nullptr;
}

const PlacedFunction* FunctionFinder::place_user_function(const CallFrame& frame, const Header& header,
                                                          Identity identity) {
  found_.oplines = {header.oplines, uint64_t{header.opline_count} * sizeof(Opline)};
  std::vector<Opline> oplines;
  if (found_.lasting) {
    oplines = read_oplines(header);
    identity.edition = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(oplines.data()), oplines.size() * sizeof(Opline)});
  } else if (vm_.in_opcache(header.oplines)) {
    identity.edition = absl::HashOf(header.oplines, vm_.opcache->inode, lasting_->generation);
  }
  found_.function = functions_.find(identity);
  Function& function = *found_.function;

  const bool oplines_last = found_.lasting || vm_.in_opcache(header.oplines);
  const bool is_new = oplines_last && function.oplines.empty();
  if (is_new && !found_.lasting && std::has_single_bit(++function.times_wanted))
    oplines = read_oplines(header);
  if (is_new && !oplines.empty()) set_body(function, header, std::move(oplines));
  if (!oplines_last) check_fleeting_body(frame, header, identity);
  if (!late_reads_hold()) {
    if (is_new) set_body(function, header, {});
    return nullptr;
  }

  // If the process is gone, the snapshot may still have the opline that is wanted.
  found_.lasting = found_.lasting && (!function.oplines.empty() || header.opline_count > kMaxOplines);
  return found_.lasting ? &(lasting_->functions[frame.function] = found_) : &found_;
}

std::vector<Opline> FunctionFinder::read_oplines(const Header& header) {
  if (header.opline_count > kMaxOplines) return {};
  // Only a short run has much to lose in its last moments.
  const bool is_young = host_.now() - host_.target().start_time < kYoungProcess;
  if (is_young && vm_.sapi == Vm::Sapi::command_line) host_.hurry();
  std::vector<Opline> oplines(header.opline_count);
  if (!late_.read_into(header.oplines,
                       {reinterpret_cast<uint8_t*>(oplines.data()), oplines.size() * sizeof(Opline)})) {
    return {};
  }
  for (Opline& opline : oplines) {
    // Handlers are the last thing that the compiler fills in.
    if (opline.handler == 0 || opcode_name(opline.opcode).empty()) return {};
    opline.handler -= vm_.bias;
  }
  return oplines;
}

void FunctionFinder::set_body(Function& function, const Header& header, std::vector<Opline> oplines) {
  functions_.set_body(function, std::move(oplines),
                      {reader_of(late_), [this](Address string) { return read_late(string); }, header.oplines,
                       header.variable_names});
}

// The instructions are too many to copy with each sample, so they are read late, and count only while
// they agree with the one that the sample has.
void FunctionFinder::check_fleeting_body(const CallFrame& frame, const Header& header,
                                         const Identity& identity) {
  Function& function = *found_.function;
  const auto index = found_.index_of(frame.opline);
  const auto sampled = index ? memory_->read<Opline>(frame.opline) : std::nullopt;
  if (!sampled) return;
  if (!function.oplines.empty()) {
    if (same_instruction(function.oplines[*index], *sampled)) return;
    set_body(function, header, {});
  }
  constexpr uint32_t kEagerTries = 8;
  if (++function.times_wanted > kEagerTries && !std::has_single_bit(function.times_wanted)) return;
  std::vector<Opline> oplines = read_oplines(header);
  if (oplines.empty() || !same_instruction(oplines[*index], *sampled)) return;
  set_body(function, header, std::move(oplines));
  if (vm_.sapi != Vm::Sapi::command_line && !is_still_there(frame.function, header, identity)) {
    set_body(function, header, {});
  }
}

// Another request may have compiled a function with one such instruction at that very address.
bool FunctionFinder::is_still_there(Address function, const Header& header, const Identity& identity) {
  late_.forget();
  const auto now = read_header(late_, function);
  const auto reads_as = [&](Address string, std::string_view text) {
    return read_string(reader_of(late_), string).value_or("") == text;
  };
  return now && now->oplines == header.oplines && now->opline_count == header.opline_count &&
         now->start_line == header.start_line && reads_as(now->name, identity.name) &&
         reads_as(now->file, identity.file);
}

std::optional<Opline> FunctionFinder::opline(const PlacedFunction& placed, uint32_t index) const {
  if (index < placed.function->oplines.size()) return placed.function->oplines[index];
  auto opline = memory_->read<Opline>(placed.oplines.start + index * sizeof(Opline));
  if (!opline || opcode_name(opline->opcode).empty()) return std::nullopt;
  opline->handler -= vm_.bias;
  return opline;
}

Function* FunctionFinder::frameless_callee(const Opline& opline) {
  if (vm_.binary.frameless_functions == 0 || opline.extended_value >= kMaxFramelessFunctions ||
      !opcode_name(opline.opcode).starts_with("ZEND_FRAMELESS_ICALL")) {
    return nullptr;
  }
  std::shared_ptr<Function>& callee = frameless_[opline.extended_value];
  if (callee) return callee.get();
  const Memory& memory = host_.target().memory;
  const Address table = memory.read<Address>(vm_.bias + vm_.binary.frameless_functions).value_or(0);
  const auto start =
      memory.read<FunctionStart>(memory.read<Address>(table + 8 * opline.extended_value).value_or(0));
  if (!start || start->type != FunctionStart::builtin) return nullptr;
  if (const auto name = read_string(reader_of(memory), start->name))
    callee = functions_.find({.name = *name});
  return callee.get();
}

}  // namespace hotline::php
