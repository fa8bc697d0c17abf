#pragma once

#include <functional>

#include "base/error.h"
#include "process/mappings.h"

// Telling whether a binary is a VM, and choosing or refusing its version.

namespace hotline::kit {

// What `examine` makes of the binary behind `mapping`, worked out once for all its processes. `examine` takes
// an ElfFile, and gives null unless it is this VM. An Error from it is a refusal, which is kept and thrown
// again.
template <typename Facts, typename Examine>
std::shared_ptr<Facts> recognise(const Mapping& mapping, const Examine& examine) {
  struct Verdict {
    std::shared_ptr<Facts> facts;
    std::string refusal;
  };
  if (!mapping.image || !mapping.image->elf) return nullptr;
  const auto verdict = mapping.image->facts<Verdict>([&] {
    try {
      return std::make_shared<Verdict>(Verdict{.facts = examine(*mapping.image->elf)});
    } catch (const Error& refusal) {
      return std::make_shared<Verdict>(Verdict{.refusal = refusal.what()});
    }
  });
  if (!verdict->refusal.empty()) throw Error(verdict->refusal);
  return verdict->facts;
}

// `vm` is such as "PHP 9.0.1 at /usr/bin/php", and `why` such as "is a debug build".
[[noreturn]] void refuse(std::string_view vm, std::string_view why);

// The rest of the first C string in `bytes` that has `prefix`, and `mark` somewhere after it.
std::optional<std::string_view> text_after(Bytes bytes, std::string_view prefix, std::string_view mark = {});

struct Version {
  // From the start of "8.2.37-1" or "27 [erts". What is missing is -1.
  static Version parse(std::string_view text);
  std::string text() const;

  int major = -1;
  int minor = -1;
  int patch = -1;
};

// The row of a table for `version`; null if there is none. Rows ascend. Each serves one minor version, from
// its patch release on if it names one.
template <typename Row, size_t Count, typename VersionOf = Version Row::*>
const Row* find_version(const Row (&rows)[Count], Version version, VersionOf version_of = &Row::version) {
  const Row* found = nullptr;
  for (const Row& row : rows) {
    const Version first = std::invoke(version_of, row);
    if (first.major == version.major && first.minor == version.minor && first.patch <= version.patch)
      found = &row;
  }
  return found;
}

// As find_version(), but refuses `vm` if there is no row.
template <typename Row, size_t Count, typename VersionOf = Version Row::*>
const Row& choose_version(const Row (&rows)[Count], Version version, std::string_view vm,
                          VersionOf version_of = &Row::version) {
  if (const Row* row = find_version(rows, version, version_of)) return *row;
  refuse(vm,
         fmt::format("is not among the supported versions, {} to {}", std::invoke(version_of, rows[0]).text(),
                     std::invoke(version_of, rows[Count - 1]).text()));
}

}  // namespace hotline::kit
