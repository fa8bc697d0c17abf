#include "runtimes/php/function_finder.h"

#include <bit>

namespace hotline::php {
namespace {

constexpr uint32_t kMaxOplines = 1 << 18;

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

// Oplines that could not be read are tried for less and less often.
bool is_worth_a_try(Function& function, uint32_t eager_tries) {
  return ++function.times_wanted <= eager_tries || std::has_single_bit(function.times_wanted);
}

}  // namespace

void FunctionFinder::drop_what_is_stale() {
  constexpr size_t kMaxEntries = 1 << 17;
  functions_.trim();
  lasting().trim(std::exchange(lasting().epoch, functions_.epoch()) == functions_.epoch() ? kMaxEntries : 0);
}

void FunctionFinder::begin_sample(Nanoseconds time, const SnapshotMemory& memory) {
  sample_ = &memory;
  late_.begin_sample(time);
  latest_frame_.reset();
  drop_what_is_stale();
  if (vm_.lasting() != Lasting::opcache) return;
  lasting().restarts = vm_.opcache->restarts(memory).value_or(lasting().restarts);
}

// As far as the frame tells. It must also turn out to be a named function of the user's.
bool FunctionFinder::may_last(const CallFrame& frame) const {
  if (vm_.lasting() != Lasting::named_functions) return vm_.in_opcache(frame.function);
  return (frame.call_info & (CallFrame::kRunsClosure | CallFrame::kRunsFile)) == 0;
}

// A generator becomes the current frame just before it is linked, and a recipe then reaches no further.
// The main script of a command line is worth knowing even so.
const PlacedFunction* FunctionFinder::find(const CallFrame& frame) {
  const PlacedFunction* placed = look_up(frame);
  const bool is_outermost_file = frame.caller == 0 && (frame.call_info & CallFrame::kRunsFile) != 0;
  if (!is_outermost_file || vm_.lasting() != Lasting::named_functions) return placed;
  if (placed != nullptr) main_script_ = {frame.function, *placed};
  const auto& [address, main_script] = main_script_;
  return address == frame.function && main_script.index_of(frame.opline) ? &main_script : placed;
}

const PlacedFunction* FunctionFinder::look_up(const CallFrame& frame) {
  const uint64_t restarts = lasting().restarts;
  const auto* known = may_last(frame) ? lasting().functions.find(frame.function, restarts) : nullptr;
  // Reading it once more lists it.
  if (known != nullptr &&
      !(functions_.is_due_to_be_listed(*known->function) && is_worth_a_try(*known->function, 1)))
    return known;
  const std::tuple key(frame.function, frame.opline, frame.call_info);
  if (known == nullptr && latest_frame_ == key) return &latest_;
  std::optional<PlacedFunction> placed = functions_.overfull() ? std::nullopt : place(frame);
  if (!placed || (known != nullptr && !placed->lasting)) return known;
  if (placed->lasting) return &lasting().functions.keep(frame.function, restarts, std::move(*placed)).value;
  latest_frame_ = key;
  return &(latest_ = std::move(*placed));
}

std::optional<PlacedFunction> FunctionFinder::place(const CallFrame& frame) {
  using Role = PlacedFunction::Role;
  late_.begin_function();
  auto header = FunctionHeader::read(*sample_, vm_.layout(), frame.function);
  if (!header && may_last(frame)) {
    header = FunctionHeader::read(late_.memory(), vm_.layout(), frame.function);
    if (header && !header->is_named_user_function()) return std::nullopt;
  }
  if (!header) return std::nullopt;
  if (header->type == FunctionHeader::builtin && header->name == 0) return {{Role::nameless_builtin}};
  if (header->is_trampoline()) return {{Role::trampoline}};

  const bool lasts = may_last(frame) && header->is_named_user_function();
  const auto identity = identify(*header, lasts);
  if (!identity) return std::nullopt;
  if (header->type == FunctionHeader::builtin) {
    const PlacedFunction placed{Role::builtin, functions_.find(*identity)};
    return late_.holds() ? std::optional(placed) : std::nullopt;
  }

  auto function = lasts                             ? lasting_function(*header, *identity)
                  : vm_.in_opcache(header->oplines) ? opcached_function(*header, *identity)
                                                    : fleeting_function(frame, *header, *identity);
  if (!function) return std::nullopt;
  // If the process is gone, the next snapshot may still have the opline that is wanted.
  const bool is_complete = !function->oplines.empty() || header->opline_count > kMaxOplines;
  return {{Role::user, std::move(function), header->opline_range(), lasts && is_complete}};
}

std::optional<Identity> FunctionFinder::identify(const FunctionHeader& header, bool lasts) {
  // A file that a method includes shares its scope, but is no member of the class.
  const auto class_name = class_name_at(header.name == 0 ? 0 : header.scope, lasts);
  const auto name = name_at(header.name, lasts);
  const auto file = name_at(header.file, lasts);
  if (!class_name || !name || !file || (name->empty() && file->empty())) return std::nullopt;
  return Identity{*class_name, *name, *file, header.start_line, header.end_line, header.opline_count};
}

// What the sample lacks is read late only if it stays put: with its function, which `lasts`, or in opcache.
std::optional<std::string_view> FunctionFinder::name_at(Address string, bool lasts) {
  if (string == 0) return "";
  if (const auto known = late_.known_name(string)) return known;
  if (const auto copied = copied_string(*sample_, string)) return copied;
  return lasts || vm_.in_opcache(string) ? late_.read_string(string) : std::nullopt;
}

std::optional<std::string_view> FunctionFinder::class_name_at(Address scope, bool lasts) {
  if (scope == 0) return "";
  if (const auto known = late_.known_name(scope)) return known;
  if (const auto string = kClassName.read(*sample_, scope)) return name_at(*string, lasts);
  return lasts || vm_.in_opcache(scope) ? late_.read_class_name(scope) : std::nullopt;
}

std::shared_ptr<Function> FunctionFinder::lasting_function(const FunctionHeader& header, Identity identity) {
  std::vector<Opline> oplines = read_oplines(header);
  identity.edition = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(oplines.data()), oplines.size() * sizeof(Opline)});
  const std::shared_ptr<Function> function = functions_.find(identity);
  if (!needs_reading(*function)) oplines.clear();
  return add_body(*function, header, std::move(oplines)) ? function : nullptr;
}

std::shared_ptr<Function> FunctionFinder::opcached_function(const FunctionHeader& header, Identity identity) {
  identity.edition = absl::HashOf(header.oplines, vm_.opcache->inode, lasting().restarts);
  const std::shared_ptr<Function> function = functions_.find(identity);
  const bool is_wanted = needs_reading(*function) && is_worth_a_try(*function, 1);
  return add_body(*function, header, is_wanted ? read_oplines(header) : std::vector<Opline>{}) ? function
                                                                                               : nullptr;
}

bool FunctionFinder::needs_reading(const Function& function) const {
  return function.oplines.empty() || functions_.is_due_to_be_listed(function);
}

// False if opcache has restarted since the sample, so that nothing that was read late counts.
bool FunctionFinder::add_body(Function& function, const FunctionHeader& header, std::vector<Opline> oplines) {
  if (oplines.empty()) return late_.holds();
  return set_body_if(function, header, std::move(oplines), [&] { return late_.holds(); });
}

// Listing reads operands, so only afterwards can it be told whether all that was read counts.
template <typename IsSound>
bool FunctionFinder::set_body_if(Function& function, const FunctionHeader& header,
                                 std::vector<Opline> oplines, const IsSound& is_sound) {
  function.sites.clear();  // Rather than copy what a listing replaces.
  Function earlier = function;
  set_body(function, header, std::move(oplines));
  if (is_sound()) return true;
  function = std::move(earlier);
  return false;
}

// The oplines are too many to copy with each sample, so they are read late, and count only while they agree
// with the one that the sample has.
std::shared_ptr<Function> FunctionFinder::fleeting_function(const CallFrame& frame,
                                                            const FunctionHeader& header,
                                                            const Identity& identity) {
  constexpr uint32_t kEagerTries = 8;
  std::shared_ptr<Function> function = functions_.find(identity);
  if (!late_.holds()) return nullptr;
  const auto index = PlacedFunction{.oplines = header.opline_range()}.index_of(frame.opline);
  const auto sampled = index ? sample_->read<Opline>(frame.opline) : std::nullopt;
  const auto agree = [&](const std::vector<Opline>& oplines) {
    return !oplines.empty() && same_instruction(oplines[*index], *sampled);
  };
  if (!sampled) return function;
  if (!function->oplines.empty() && !agree(function->oplines)) set_body(*function, header, {});
  if (!needs_reading(*function) || !is_worth_a_try(*function, kEagerTries)) return function;

  // On a server, pages from earlier in the batch may be another request's.
  const bool is_server = vm_.lasting() != Lasting::named_functions;
  if (is_server) late_.forget_pages();
  std::vector<Opline> oplines = read_oplines(header);
  if (!agree(oplines)) return function;
  set_body_if(*function, header, std::move(oplines),
              [&] { return !is_server || is_still_there(frame.function, header, identity); });
  return function;
}

// Another request may have compiled a function with one such instruction at that very address.
bool FunctionFinder::is_still_there(Address function, const FunctionHeader& header,
                                    const Identity& identity) {
  late_.forget_pages();
  const auto now = FunctionHeader::read(late_.memory(), vm_.layout(), function);
  const auto reads_as = [&](Address string, std::string_view text) {
    return read_string(late_.reader(), string).value_or("") == text;
  };
  return now && now->oplines == header.oplines && now->opline_count == header.opline_count &&
         now->start_line == header.start_line && reads_as(now->name, identity.name) &&
         reads_as(now->file, identity.file);
}

std::vector<Opline> FunctionFinder::read_oplines(const FunctionHeader& header) {
  constexpr Nanoseconds kYoungProcess = 2 * kSecond;
  if (header.opline_count > kMaxOplines) return {};
  has_learned_ = true;
  // Only a short run has much to lose in its last moments.
  if (vm_.sapi == Vm::Sapi::command_line && host_.now() - host_.target().start_time < kYoungProcess)
    host_.hurry();
  std::vector<Opline> oplines(header.opline_count);
  const std::span bytes(reinterpret_cast<uint8_t*>(oplines.data()), header.opline_range().size);
  if (!late_.memory().read_into(header.oplines, bytes)) return {};
  for (Opline& opline : oplines) {
    // Handlers are the last thing that the compiler fills in.
    if (opline.handler == 0 || opcode_name(opline.opcode).empty()) return {};
    opline.handler -= vm_.bias;
  }
  return oplines;
}

void FunctionFinder::set_body(Function& function, const FunctionHeader& header, std::vector<Opline> oplines) {
  const auto name_at = [this](Address string) { return late_.read_string(string); };
  functions_.set_body(function, std::move(oplines),
                      {late_.reader(), name_at, header.oplines, header.variable_names});
}

std::optional<Opline> FunctionFinder::opline(const PlacedFunction& placed, uint32_t index) const {
  if (index < placed.function->oplines.size()) return placed.function->oplines[index];
  auto opline = sample_->read<Opline>(placed.oplines.start + index * sizeof(Opline));
  if (!opline || opcode_name(opline->opcode).empty()) return std::nullopt;
  opline->handler -= vm_.bias;
  return opline;
}

}  // namespace hotline::php
