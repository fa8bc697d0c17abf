#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/go/layout.h"

namespace hotline::go {

// What a function does to the stack, where its frame's size does not say it all. They are in
// runtime/asm_amd64.s, sys_linux_amd64.s, preempt_amd64.s and cgo/asm_amd64.s.
enum class Duty : uint8_t {
  none,
  goroutine_root,
  entry_point,
  starts_thread,  // The new thread has no caller.
  schedules,
  leaves_goroutine,  // For the thread's own stack, and never returns.
  borrows_stack,     // Calls a function on the thread's own stack.
  grows_stack,
  resumes_goroutine,
  calls_c,
  called_by_c,  // Saves C's registers.
  calls_back,   // Goes from C's stack back to the goroutine's.
  injected,     // A signal handler has made it look as if the interrupted code had called it.
  handles_signal,
  returns_from_signal,
  forks,     // Keeps its return address in a register, since the child shares its stack.
  moves_sp,  // Any other, as to align it. It has a frame pointer.
};

// What the walker needs to know of one address.
struct Place {
  Duty duty{};
  bool is_wrapper = false;      // The compiler's, with nothing inlined here. Go's tracebacks leave these out.
  bool is_before_move = false;  // No instruction that moves the stack pointer has come yet.
  int32_t frame_size = 0;
  std::optional<std::string_view> first_function;  // See Binary::first_function().
};

// What holds for all processes of one Go program or library.
class Binary {
 public:
  // Null unless it is one. Throws an Error with a message for users if it cannot be read.
  static std::shared_ptr<Binary> examine(const ElfFile& elf);

  const Layout& layout() const { return layout_; }
  // Empty unless it is newer than any that was tested.
  const std::string& caution() const { return caution_; }

  std::string refusal(std::string_view why) const {
    return Program::refusal(elf_, program_->build().version, why);
  }

  // A thread's current g lies this far from its thread pointer. In a library, the loader puts that in a slot.
  struct Storage {
    int64_t offset = 0;
    std::optional<ElfAddress> slot;
  };
  const Storage& storage() const { return storage_; }
  // Where asmcgocall keeps, on the thread's stack, how deep it was in the goroutine's. The g follows.
  uint32_t depth_slot() const { return depth_slot_; }

  // Null unless it is Go's code. It lasts until the next call.
  const Place* place(ElfAddress address) { return find(address); }
  bool is_function_start(ElfAddress address);
  // The outermost function there that is not just the way to a goroutine's own first; empty if there is none.
  std::string_view first_function(ElfAddress address);
  Bytes code_at(ElfAddress address) const { return elf_.bytes_at(address); }

 private:
  Binary(const ElfFile& elf, std::unique_ptr<Program> program);
  Place* find(ElfAddress address);
  std::optional<Place> describe(ElfAddress address);
  FunctionTable::Function function_named(std::string_view name);
  Bytes code_of(const FunctionTable::Function& function) const;

  const ElfFile& elf_;
  std::unique_ptr<Program> program_;
  Layout layout_;
  std::string caution_;
  Storage storage_;
  uint32_t depth_slot_ = 0;
  uint8_t wrapper_id_ = 0;
  absl::flat_hash_map<ElfAddress, std::optional<Place>> places_;
};

}  // namespace hotline::go
