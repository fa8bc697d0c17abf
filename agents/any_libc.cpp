// What the compiler's libraries and the agents call, but an older glibc or musl lacks or defines otherwise.
// Each agent has its own hidden copy. Nothing here may include the header that declares what it defines.

#include <elf.h>
#include <sys/syscall.h>

#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <span>

namespace {

// The start of dl_phdr_info, in <link.h>.
struct LoadedObject {
  uintptr_t base;
  const char* name;
  const Elf64_Phdr* segments;
  uint16_t segment_count;
};

// The start of dl_find_object, in <dlfcn.h>.
struct FoundObject {
  uint64_t flags;
  uintptr_t start;
  uintptr_t end;
  void* link_map;
  uintptr_t eh_frame_header;
};

int take_if_it_holds_start(LoadedObject* object, size_t /*size*/, void* result) {
  auto& found = *static_cast<FoundObject*>(result);
  bool holds = false;
  found.eh_frame_header = 0;
  for (const Elf64_Phdr& segment : std::span(object->segments, object->segment_count)) {
    const uintptr_t start = object->base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) found.eh_frame_header = start;
    holds |= segment.p_type == PT_LOAD && found.start - start < segment.p_memsz;
  }
  return holds ? 1 : 0;
}

}  // namespace

extern "C" {

int dl_iterate_phdr(int (*visit)(LoadedObject*, size_t, void*), void* data);
void* dlsym(void* library, const char* name);
long syscall(long number, ...);
char* strerror(int code);
int vsscanf(const char* text, const char* format, va_list places);
long strtol(const char* text, char** end, int base);
unsigned long strtoul(const char* text, char** end, int base);

// Since glibc 2.32. Zero is always right.
char __libc_single_threaded = 0;

// Since glibc 2.35. Exceptions find their tables by it, and read nothing else of the result.
int _dl_find_object(uintptr_t address, FoundObject* found) {
  *found = {.start = address};
  return dl_iterate_phdr(take_if_it_holds_start, found) != 0 ? 0 : -1;
}

// Since glibc 2.30.
int gettid() { return static_cast<int>(syscall(SYS_gettid)); }

// Since glibc 2.33.
int stat(const char* path, void* status) { return static_cast<int>(syscall(SYS_stat, path, status)); }
int lstat(const char* path, void* status) { return static_cast<int>(syscall(SYS_lstat, path, status)); }
int fstat(int fd, void* status) { return static_cast<int>(syscall(SYS_fstat, fd, status)); }

// musl has none, and tells a handler no status, so there the handler is not run.
int on_exit(void (*handler)(int, void*), void* argument) {
  const auto theirs = reinterpret_cast<decltype(&on_exit)>(dlsym(nullptr, "on_exit"));
  return theirs != nullptr ? theirs(handler, argument) : -1;
}

// musl's returns a number.
char* strerror_r(int code, char* /*buffer*/, size_t /*size*/) { return strerror(code); }

// The names that the headers of glibc 2.38 and later give to these.
long __isoc23_strtol(const char* text, char** end, int base) { return strtol(text, end, base); }
unsigned long __isoc23_strtoul(const char* text, char** end, int base) { return strtoul(text, end, base); }
int __isoc23_sscanf(const char* text, const char* format, ...) {
  va_list places;
  va_start(places, format);
  const int count = vsscanf(text, format, places);
  va_end(places);
  return count;
}

}  // extern "C"
