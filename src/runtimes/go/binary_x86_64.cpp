#include "runtimes/go/binary.h"

#include <algorithm>

#include "base/text.h"
#include "binary/instruction_x86_64.h"
#include "runtimes/kit/recognition.h"

namespace hotline::go {
namespace {

constexpr int kNewestTested = 26;

constexpr std::pair<std::string_view, Duty> kDuties[] = {
    {"runtime.goexit", Duty::goroutine_root},
    {"_rt0_amd64_linux", Duty::entry_point},
    {"_rt0_amd64", Duty::entry_point},
    {"runtime.clone", Duty::starts_thread},
    {"runtime.schedule", Duty::schedules},
    {"runtime.mcall", Duty::leaves_goroutine},
    {"runtime.systemstack", Duty::borrows_stack},
    {"runtime.morestack", Duty::grows_stack},
    {"gogo", Duty::resumes_goroutine},
    {"runtime.asmcgocall", Duty::calls_c},
    {"crosscall2", Duty::called_by_c},
    {"runtime.cgocallback", Duty::calls_back},
    {"runtime.asyncPreempt", Duty::injected},
    {"runtime.sigpanic", Duty::injected},
    {"runtime.sigpanic0", Duty::injected},
    {"runtime.sigtramp", Duty::handles_signal},
    {"runtime.cgoSigtramp", Duty::handles_signal},
    {"runtime.sigreturn", Duty::returns_from_signal},
    {"runtime.sigreturn__sigaction", Duty::returns_from_signal},
    {"syscall.rawVforkSyscall", Duty::forks},
};

bool is_around_first_function(std::string_view name) {
  return name == "runtime.main" || name == "runtime.goexit1" || name.starts_with("runtime.cgocallback") ||
         name.starts_with("_cgoexp_");
}

// The first instruction that gives the stack pointer a value, rather than add a number to it.
size_t first_move_of_sp(Bytes code) {
  size_t offset = 0;
  for (DecodedInstruction each(code, 0); each.is_valid(); offset = each.end(), each = {code, offset}) {
    const bool adds = each.mnemonic() == ZYDIS_MNEMONIC_ADD || each.mnemonic() == ZYDIS_MNEMONIC_SUB;
    const bool only_reads = each.mnemonic() == ZYDIS_MNEMONIC_CMP || each.mnemonic() == ZYDIS_MNEMONIC_PUSH;
    if (each.is_register(0, ZYDIS_REGISTER_RSP) && !only_reads && !(adds && each.immediate(1))) break;
  }
  return offset;
}

// morestack begins by loading the current g, in one of these ways:
//   mov reg, fs:[OFFSET]        mov rcx, OFFSET; mov reg, fs:[rcx]        mov rcx, [rip + SLOT]; mov reg,
//   fs:[rcx]
Binary::Storage storage_in(Bytes code, ElfAddress start) {
  const DecodedInstruction first(code, 0);
  if (first.mnemonic() == ZYDIS_MNEMONIC_MOV) {
    if (const auto slot = first.displacement(1, ZYDIS_REGISTER_RIP))
      return {.slot = start + first.end() + *slot};
    const auto offset = first.immediate(1) ? first.immediate(1) : first.displacement(1, ZYDIS_REGISTER_NONE);
    if (offset && *offset < 0) return {.offset = *offset};
  }
  fail("it finds its goroutines in an unknown way");
}

// asmcgocall aligns the stack for C after it has made room: 64 bytes in early versions, and later 16.
uint32_t depth_slot_in(Bytes code) {
  constexpr std::pair<std::string_view, uint32_t> kForms[] = {{"\x48\x83\xec\x40\x48\x83\xe4\xf0", 40},
                                                              {"\x48\x83\xec\x10\x48\x83\xe4\xf0", 0}};
  for (const auto& [instructions, slot] : kForms) {
    if (as_text(code).find(instructions) != std::string_view::npos) return slot;
  }
  fail("it calls C in an unknown way");
}

}  // namespace

std::shared_ptr<Binary> Binary::examine(const ElfFile& elf) {
  auto program = Program::read(elf);
  if (!program) return nullptr;
  const std::string version = program->build().version;
  try {
    return std::shared_ptr<Binary>(new Binary(elf, std::move(program)));
  } catch (const Error& error) {
    throw Error(Program::refusal(elf, version, error.what()));
  }
}

Binary::Binary(const ElfFile& elf, std::unique_ptr<Program> program)
    : elf_(elf), program_(std::move(program)), layout_(Layout::read(*program_)) {
  const std::string& version = program_->build().version;  // Such as "go1.22.5" or "devel go1.27-0a1b2c3".
  const int minor = kit::Version::parse(kit::text_after(as_bytes(version), "go").value_or("")).minor;
  layout_.labels_are_a_map = minor >= 0 && minor < 24;
  if (minor < 0 || minor > kNewestTested) {
    caution_ = fmt::format(
        "the Go program {} ({}) is not of a tested version, 1.18 to 1.{}; it is read as it "
        "describes itself",
        elf.path(), printable(version), kNewestTested);
  }
  wrapper_id_ = function_named("runtime.deferreturn").id;  // Tracebacks leave it out too.
  const FunctionTable::Function grows = function_named("runtime.morestack");
  storage_ = storage_in(code_of(grows), program_->address_of(grows.start));
  depth_slot_ = depth_slot_in(code_of(function_named("runtime.asmcgocall")));
}

// A wrapper between Go's two calling conventions has its function's name, and comes after it.
FunctionTable::Function Binary::function_named(std::string_view name) {
  const auto function = program_->functions().find_named(name);
  if (!function) fail("it has no function {}", name);
  return *function;
}

Bytes Binary::code_of(const FunctionTable::Function& function) const {
  return slice(code_at(program_->address_of(function.start)), 0, function.end - function.start);
}

std::optional<Place> Binary::describe(ElfAddress address) {
  FunctionTable& table = program_->functions();
  const uint64_t offset = program_->offset_of(address);
  const auto function = table.find(offset);
  const auto frame_size = function ? table.frame_size(*function, offset) : std::nullopt;
  if (!frame_size) return std::nullopt;
  Place place{.frame_size = *frame_size};
  const auto known = std::ranges::find(kDuties, function->name, &std::pair<std::string_view, Duty>::first);
  if (known != std::end(kDuties) || function->id == wrapper_id_) {
    const std::vector<FunctionTable::Frame> frames = table.frames(*function, offset);
    place.is_wrapper =
        frames.size() == 1 && (function->id == wrapper_id_ || frames[0].file == "<autogenerated>");
  }
  if (known != std::end(kDuties) && !place.is_wrapper) {
    place.duty = known->second;
  } else if (function->writes_sp && !function->is_top_frame) {
    place.duty = Duty::moves_sp;
  }
  if (function->writes_sp)
    place.is_before_move = offset - function->start <= first_move_of_sp(code_of(*function));
  return place;
}

Place* Binary::find(ElfAddress address) {
  constexpr size_t kMostPlaces = 1 << 20;
  if (places_.size() == kMostPlaces) places_.clear();
  const auto [entry, is_new] = places_.try_emplace(address);
  try {
    if (is_new) entry->second = describe(address);
  } catch (const Error&) {
    // Whoever names the address says that the tables are damaged.
  }
  return entry->second ? &*entry->second : nullptr;
}

bool Binary::is_function_start(ElfAddress address) {
  const auto function =
      place(address) != nullptr ? program_->functions().find(program_->offset_of(address)) : std::nullopt;
  return function && program_->address_of(function->start) == address;
}

std::string_view Binary::first_function(ElfAddress address) {
  Place* place = find(address);
  if (place == nullptr) return {};
  if (place->first_function) return *place->first_function;
  place->first_function = "";
  FunctionTable& table = program_->functions();
  const uint64_t offset = program_->offset_of(address);
  try {
    const auto function = table.find(offset);
    for (const auto& frame :
         function ? table.frames(*function, offset) : std::vector<FunctionTable::Frame>()) {
      if (frame.id != wrapper_id_ && !is_around_first_function(frame.name))
        place->first_function = frame.name;
    }
  } catch (const Error&) {
    // As in find().
  }
  return *place->first_function;
}

}  // namespace hotline::go
