// Puts an anonymous copy in the place of its code, as programs do for huge pages, and then works for ever.

#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "work.h"

SEPARATE void work(void) { BURN(60); }

static int move_text(struct dl_phdr_info* program, size_t size, void* unused) {
  for (const ElfW(Phdr)* each = program->dlpi_phdr; each < program->dlpi_phdr + program->dlpi_phnum; ++each) {
    if (each->p_type != PT_LOAD || !(each->p_flags & PF_X)) continue;
    char* text = (char*)((program->dlpi_addr + each->p_vaddr) & ~4095UL);
    const size_t length = (each->p_memsz + 4095) & ~4095UL;
    char* copy = mmap(0, length, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, length);
    mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    mprotect(text, length, PROT_READ | PROT_EXEC);
  }
  return 1;
}

int main(void) {
  dl_iterate_phdr(move_text, NULL);
  puts("moved"), fflush(stdout);
  work();
  return 0;
}
