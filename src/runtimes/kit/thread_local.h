#pragma once

#include "capture/recipe.h"
#include "process/target.h"

namespace hotline::kit {

// Where each thread has its copy of one variable: some loads from the thread pointer, and an offset.
//
// A thread that has never touched a dlopen'ed module has no copy, and its address is then unreadable or
// another module's. So check what the variable leads to, as by the thread id that a VM keeps there.
class ThreadLocal {
 public:
  // At a fixed distance from the thread pointer.
  explicit ThreadLocal(int64_t offset) : offset_(offset) {}

  // The start of the thread-local storage of the binary behind `mapping`, however it was loaded. Nothing if
  // it has none, or while the loader has not relocated it. A TLS symbol's value is an offset from here.
  static std::optional<ThreadLocal> of_module(const Target& target, const Mapping& mapping);
  // The size of that storage, for a search by shape.
  static uint64_t module_size(const ElfFile& elf);
  // What pthread_getspecific(key) gives.
  static std::optional<ThreadLocal> of_key(const Target& target, uint32_t key);

  ThreadLocal operator+(int64_t offset) const { return {links_, offset_ + offset}; }

  // Copies the variable and the way to it, and gives its value; read() then works on the snapshot.
  Recipe::Variable copy_word(Recipe& recipe) const;
  std::optional<Address> read(const Memory& memory, Address thread_pointer) const;
  std::optional<Address> address(const Memory& memory, Address thread_pointer) const;

 private:
  ThreadLocal(std::vector<int64_t> links, int64_t offset) : links_(std::move(links)), offset_(offset) {}
  static std::optional<ThreadLocal> in_vector(const Target& target, uint64_t module);
  static std::optional<ThreadLocal> from_slot(const Target& target, uint32_t relocation, Address slot,
                                              int64_t offset_in_module);

  std::vector<int64_t> links_;
  int64_t offset_;
};

}  // namespace hotline::kit
