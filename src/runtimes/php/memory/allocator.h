#pragma once

#include <optional>

#include "binary/elf_file.h"

namespace hotline::php {

// The places in Zend/zend_alloc.c at which to break. The first three are where a function returns the address
// of what it has taken from the heap.
struct Allocator {
  // At ELF addresses. Nothing unless the functions call each other as that source has it.
  static std::optional<Allocator> find(const ElfFile& elf);
  Allocator moved_by(uint64_t bias) const {
    return {took_small + bias, took_large + bias, took_huge + bias, empties_heap + bias};
  }

  Address took_small = 0;    // Pages to cut into blocks of one size, up to 3 KB: zend_mm_alloc_small_slow.
  Address took_large = 0;    // Pages for one block: zend_mm_alloc_large.
  Address took_huge = 0;     // A mapping for one block, from 2 MB: zend_mm_alloc_huge.
  Address empties_heap = 0;  // The entry of shutdown_memory_manager, which ends each request.
};

}  // namespace hotline::php
