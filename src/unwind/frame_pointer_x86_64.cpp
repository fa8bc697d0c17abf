#include "unwind/frame_pointer_x86_64.h"

#include <map>

#include "base/byte_reader.h"
#include "binary/frame_size_x86_64.h"
#include "binary/unwind_index.h"
#include "unwind/call_x86_64.h"

namespace hotline {
namespace {

constexpr uint8_t kDirectCall = 0xe8;
constexpr uint8_t kReturn = 0xc3;
constexpr std::string_view kPushRbp = "\x55";
constexpr std::string_view kMoveRspToRbp = "\x48\x89\xe5";
constexpr std::string_view kFunctionEntry = "\xf3\x0f\x1e\xfa";  // endbr64
constexpr uint64_t kLongestLeaf = 16 << 10;

// The file's bytes for [address, address + size); empty for generated code.
Bytes code_at(const Walk& walk, Address address, uint64_t size) {
  const Mapping* mapping = walk.target().mappings.find(address);
  if (mapping == nullptr || !mapping->image || !mapping->image->elf) return {};
  return slice(mapping->image->elf->bytes_at(mapping->to_elf(address)), 0, size);
}

bool is_return_address(const Walk& walk, Address address) {
  const Bytes before = code_at(walk, address - kLongestCall, kLongestCall);
  return before.empty() ? walk.target().mappings.find(address - 1) != nullptr
                        : ends_with_call(before.first<kLongestCall>());
}

// Whether `return_address` follows a call straight to the interrupted function, and that function has
// made no frame so far. Compilers leave out a leaf's frame even when told to keep frame pointers.
bool called_frameless(const Walk& walk, Address return_address) {
  const Bytes call = code_at(walk, return_address - 5, 5);
  if (call.empty() || call[0] != kDirectCall) return false;
  const Address entry = return_address + ByteReader(call.subspan(1)).read<int32_t>();
  if (walk.pc() - entry > kLongestLeaf) return false;
  const Bytes run_so_far = code_at(walk, entry, walk.pc() - entry);
  return run_so_far.size() == walk.pc() - entry &&
         as_text(run_so_far).find(kMoveRspToRbp) == std::string_view::npos;
}

// Where the return address is, in words above rsp, if rbp is still or again the caller's.
std::optional<uint64_t> words_to_return_address(const Walk& walk) {
  const std::string_view next = as_text(code_at(walk, walk.pc(), 4));
  if (next.starts_with(kMoveRspToRbp)) return 1;
  if (next == kFunctionEntry || next.starts_with(static_cast<char>(kReturn)) ||
      (next.starts_with(kPushRbp) && next.ends_with(kMoveRspToRbp)))
    return 0;
  const auto top = walk.memory().word(walk.sp());
  return top && called_frameless(walk, *top) ? std::optional<uint64_t>(0) : std::nullopt;
}

}  // namespace

bool is_planted_return_address(const Walk& walk) {
  if (walk.interrupted() || is_return_address(walk, walk.pc())) return false;
  const Mapping& mapping = *walk.mapping();
  const auto function = unwind_entry_bounds(*mapping.image->elf, mapping.to_elf(walk.pc()));
  return function && function->address == mapping.to_elf(walk.pc());
}

std::optional<Address> recover_frame_pointer(const Walk& walk) {
  struct FrameSizes : std::map<ElfAddress, std::optional<uint64_t>> {};
  Image& image = *walk.mapping()->image;
  const auto sizes = image.facts<FrameSizes>([] { return std::make_shared<FrameSizes>(); });
  const auto [entry, is_new] = sizes->try_emplace(walk.mapping()->to_elf(walk.code_address()));
  if (is_new) entry->second = fixed_frame_size(*image.elf, entry->first);
  if (!entry->second) return std::nullopt;
  const Address rbp = walk.sp() + *entry->second;
  const auto return_address = walk.memory().word(rbp + 8);
  return return_address && is_return_address(walk, *return_address) ? std::optional(rbp) : std::nullopt;
}

Step step_without_tables(Walk& walk) {
  constexpr std::string_view kNoWay = "no unwind table or frame pointer";
  Registers& registers = walk.registers();
  const auto words = walk.interrupted() ? words_to_return_address(walk) : std::nullopt;
  const auto rbp = registers.get(Register::rbp);
  if (!words && (!rbp || *rbp < walk.sp() || *rbp % 8 != 0)) return walk.truncate(kNoWay);

  const Address slot = words ? walk.sp() + 8 * *words : *rbp + 8;
  const auto return_address = walk.memory().word(slot);
  if (!return_address && walk.snapshot().stack_cut) return walk.truncate_unreadable(slot);
  if (!return_address || !is_return_address(walk, *return_address)) return walk.truncate(kNoWay);

  if (!words) registers.set_or_forget(Register::rbp, walk.memory().word(*rbp));
  // Nothing says where the other callee-saved registers went.
  for (const Register name : {Register::rbx, Register::r12, Register::r13, Register::r14, Register::r15}) {
    registers.forget(name);
  }
  walk.return_to(*return_address, slot + 8);
  return Step::stepped;
}

}  // namespace hotline
