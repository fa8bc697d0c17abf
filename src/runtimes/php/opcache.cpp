#include "runtimes/php/opcache.h"

// Opcache installs no headers and exports nothing before 8.3, so its memory is known by its content. The
// structures are the same from 7.4 to 8.5.

namespace hotline::php {
namespace {

// zend_smm_shared_globals, in ext/opcache/zend_shared_alloc.h: the first thing allocated there.
struct SharedGlobals {
  Address segments;
  uint32_t segment_count;
  uint64_t statistics[5];
  Address accelerator_globals;
  Range reserved;  // From 8.0, for the JIT.
};

// zend_accel_shared_globals, in ext/opcache/ZendAccelerator.h, has three counters before these.
constexpr uint64_t kRestartCountersOffset = 24;

std::optional<Opcache> opcache_at(const Memory& memory, const MapsEntry& entry, const Layout& layout) {
  const auto globals = memory.read<SharedGlobals>(entry.start);
  const Range first_page{entry.start, kPageSize};
  if (!globals || globals->segment_count != 1 || !first_page.contains(globals->segments)) return std::nullopt;
  const Address segment = memory.read<Address>(globals->segments).value_or(0);
  if (!first_page.contains(segment)) return std::nullopt;
  const Range whole{entry.start, memory.read<uint64_t>(segment).value_or(0)};
  if (!whole.contains(globals->accelerator_globals)) return std::nullopt;
  const bool has_jit = layout.version >= 800 && whole.contains(globals->reserved.start);
  return Opcache{.memory = whole,
                 .jit_code = has_jit ? globals->reserved : Range{},
                 .restart_counters = globals->accelerator_globals + kRestartCountersOffset,
                 .inode = entry.inode};
}

}  // namespace

std::optional<uint64_t> Opcache::restarts(const Memory& from) const {
  const auto counters = from.read<Counters>(restart_counters);
  return counters ? std::optional((*counters)[0] + (*counters)[1] + (*counters)[2]) : std::nullopt;
}

std::optional<Opcache> find_opcache(const RuntimeHost& host, const Layout& layout) {
  const Target& target = host.target();
  if (!target.is_live) return std::nullopt;
  for (const MapsEntry& entry : host.read_maps()) {
    const bool is_shared = entry.path.starts_with("/dev/zero") || entry.path.starts_with("/anon_hugepage") ||
                           entry.path.starts_with("/dev/shm/ZendAccelerator");
    if (!is_shared || raw(entry.file_offset) != 0) continue;
    if (const auto opcache = opcache_at(target.memory, entry, layout)) return opcache;
  }
  return std::nullopt;
}

}  // namespace hotline::php
