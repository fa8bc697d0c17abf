// C++'s operators new and delete. The standard library's call malloc and free, and need nothing from us, but
// jemalloc, tcmalloc, mimalloc and the sanitizers bring their own.

#include <link.h>
#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <string_view>

#include "malloc/sampler.h"
#include "malloc/system_x86_64.h"

extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

namespace hotline::malloc_agent {
namespace {

struct Form {
  const char* name;
  void* next = nullptr;
  bool passes_malloc_by = false;
};

// By their parameters, and then by whether they are for arrays.
constinit Form forms[][2] = {
    {{"_Znwm"}, {"_Znam"}},
    {{"_ZnwmRKSt9nothrow_t"}, {"_ZnamRKSt9nothrow_t"}},
    {{"_ZnwmSt11align_val_t"}, {"_ZnamSt11align_val_t"}},
    {{"_ZnwmSt11align_val_tRKSt9nothrow_t"}, {"_ZnamSt11align_val_tRKSt9nothrow_t"}},
    {{"_ZdlPv"}, {"_ZdaPv"}},
    {{"_ZdlPvm"}, {"_ZdaPvm"}},
    {{"_ZdlPvRKSt9nothrow_t"}, {"_ZdaPvRKSt9nothrow_t"}},
    {{"_ZdlPvSt11align_val_t"}, {"_ZdaPvSt11align_val_t"}},
    {{"_ZdlPvmSt11align_val_t"}, {"_ZdaPvmSt11align_val_t"}},
    {{"_ZdlPvSt11align_val_tRKSt9nothrow_t"}, {"_ZdaPvSt11align_val_tRKSt9nothrow_t"}},
};

constexpr size_t kPlainDelete = 4;
constexpr size_t kAlignedDelete = 7;

// Some do even so, as jemalloc's aligned ones, and would count twice. A form ignores the arguments that it
// lacks.
bool calls_malloc(const Form& form, const Form& matching_delete) {
  constexpr size_t kSize = 64;
  return uncounted([&] {
    void* block = reinterpret_cast<void* (*)(size_t, size_t, size_t)>(form.next)(kSize, kSize, kSize);
    reinterpret_cast<void (*)(void*, size_t)>(matching_delete.next)(block, kSize);
    return countdown.before_point != UINT64_MAX;
  });
}

void find_next_forms() {
  // A C program has none, and a look-up that fails is slow.
  if (dlsym(RTLD_NEXT, forms[0][0].name) == nullptr) return;
  const void* allocator = binary_of(dlsym(RTLD_NEXT, "malloc"));
  for (auto& pair : forms) {
    for (Form& form : pair) {
      form.next = dlsym(RTLD_NEXT, form.name);
      form.passes_malloc_by = form.next != nullptr && binary_of(form.next) == allocator;
    }
  }
  for (size_t kind = 0; kind < kPlainDelete; ++kind) {
    for (const int array : {0, 1}) {
      Form& form = forms[kind][array];
      const Form& matching_delete = forms[kind < 2 ? kPlainDelete : kAlignedDelete][array];
      form.passes_malloc_by =
          form.passes_malloc_by && matching_delete.next != nullptr && !calls_malloc(form, matching_delete);
    }
  }
}

template <typename Table>
Table* dynamic_table(int64_t tag) {
  const auto base = reinterpret_cast<uint64_t>(__ehdr_start);
  const Elf64_Dyn* entry = _DYNAMIC;
  while (entry->d_tag != tag) ++entry;
  // glibc has added the base, and musl has not.
  return reinterpret_cast<Table*>(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
}

// The loader skips a symbol whose value is 0. So what is bound from now on goes where it would without us:
// above all a library that a C program loads later, which may have operators of its own.
void withdraw_needless_forms() {
  const std::span symbols(dynamic_table<Elf64_Sym>(DT_SYMTAB), dynamic_table<uint32_t>(DT_HASH)[1]);
  const char* names = dynamic_table<char>(DT_STRTAB);
  const auto start = reinterpret_cast<uint64_t>(symbols.data()) / kPageSize * kPageSize;
  const uint64_t size = reinterpret_cast<uint64_t>(symbols.data() + symbols.size()) - start;
  if (system_call(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) != 0) return;
  for (const auto& pair : forms) {
    for (const Form& form : pair) {
      for (Elf64_Sym& symbol : symbols) {
        if (!form.passes_malloc_by && std::string_view(form.name) == names + symbol.st_name)
          symbol.st_value = 0;
      }
    }
  }
  system_call(SYS_mprotect, start, size, PROT_READ);
}

// Only a library that another's constructor has loaded can call an operator that has no next one.
void* plain_new(size_t size, const std::nothrow_t* /*tag*/ = nullptr) { return std::malloc(size); }
void* plain_new(size_t size, std::align_val_t alignment, const std::nothrow_t* /*tag*/ = nullptr) {
  return aligned_alloc(static_cast<size_t>(alignment), size);
}

template <typename... More>
[[gnu::noinline]] void* first_new(Form& form, size_t size, More... more) {
  find_next_forms();
  const auto next = reinterpret_cast<void* (*)(size_t, More...)>(form.next);
  return next != nullptr ? next(size, more...) : plain_new(size, more...);
}

template <typename... More>
[[gnu::always_inline]] inline void* forward_new(Form& form, size_t size, More... more) {
  const auto next = reinterpret_cast<void* (*)(size_t, More...)>(form.next);
  if (next == nullptr) [[unlikely]]
    return first_new(form, size, more...);
  return form.passes_malloc_by ? counted(size, [=] { return next(size, more...); }) : next(size, more...);
}

template <typename... More>
[[gnu::noinline]] void first_delete(Form& form, void* block, More... more) {
  find_next_forms();
  const auto next = reinterpret_cast<void (*)(void*, More...)>(form.next);
  freed(block, [=] { next != nullptr ? next(block, more...) : std::free(block); });
}

template <typename... More>
[[gnu::always_inline]] inline void forward_delete(Form& form, void* block, More... more) {
  const auto next = reinterpret_cast<void (*)(void*, More...)>(form.next);
  if (next == nullptr) [[unlikely]]
    return first_delete(form, block, more...);
  form.passes_malloc_by ? freed(block, [=] { next(block, more...); }) : next(block, more...);
}

}  // namespace

void start_cpp_forms() {
  find_next_forms();
  withdraw_needless_forms();
}

}  // namespace hotline::malloc_agent

using namespace hotline::malloc_agent;
using std::align_val_t;
using std::nothrow_t;

#define HOTLINE_FORMS(new_form, delete_form, array)                                                      \
  void* new_form(size_t size) { return forward_new(forms[0][array], size); }                             \
  void* new_form(size_t size, const nothrow_t& tag) noexcept {                                           \
    return forward_new(forms[1][array], size, &tag);                                                     \
  }                                                                                                      \
  void* new_form(size_t size, align_val_t to) { return forward_new(forms[2][array], size, to); }         \
  void* new_form(size_t size, align_val_t to, const nothrow_t& tag) noexcept {                           \
    return forward_new(forms[3][array], size, to, &tag);                                                 \
  }                                                                                                      \
  void delete_form(void* block) noexcept { forward_delete(forms[4][array], block); }                     \
  void delete_form(void* block, size_t size) noexcept { forward_delete(forms[5][array], block, size); }  \
  void delete_form(void* block, const nothrow_t& tag) noexcept {                                         \
    forward_delete(forms[6][array], block, &tag);                                                        \
  }                                                                                                      \
  void delete_form(void* block, align_val_t to) noexcept { forward_delete(forms[7][array], block, to); } \
  void delete_form(void* block, size_t size, align_val_t to) noexcept {                                  \
    forward_delete(forms[8][array], block, size, to);                                                    \
  }                                                                                                      \
  void delete_form(void* block, align_val_t to, const nothrow_t& tag) noexcept {                         \
    forward_delete(forms[9][array], block, to, &tag);                                                    \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
HOTLINE_FORMS(operator new, operator delete, 0)
HOTLINE_FORMS(operator new[], operator delete[], 1)
// NOLINTEND(bugprone-macro-parentheses)
