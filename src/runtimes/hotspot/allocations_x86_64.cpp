#include "runtimes/hotspot/allocations_x86_64.h"

#include "binary/debug_files.h"
#include "java/names.h"

namespace hotline::hotspot {
namespace {

// In share/gc/shared/allocTracer.cpp. A mangled name also proves the arguments:
//   in a new buffer   (class, object, the buffer's size, the object's size, thread)
//   outside           (class, object, the object's size, thread)
struct Tracers {
  std::string_view in_new_buffer;
  std::string_view outside;
};
constexpr Tracers kTracers[] = {
    // JDK 17 to 25.
    {"_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassPP12HeapWordImplmmP10JavaThread",
     "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassPP12HeapWordImplmP10JavaThread"},
    // 11.
    {"_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassP8HeapWordmmP6Thread",
     "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassP8HeapWordmP6Thread"},
    // 8, from update 262.
    {"_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandleP8HeapWordmmP6Thread",
     "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandleP8HeapWordmP6Thread"}};
constexpr Register kClass = Register::rdi;
constexpr Register kThirdArgument = Register::rdx;
constexpr Register kFourthArgument = Register::rcx;

struct TracerAddresses {
  ElfAddress in_new_buffer{};
  ElfAddress outside{};
};

std::shared_ptr<TracerAddresses> find_tracers(const ElfFile* file) {
  for (const Tracers& names : kTracers) {
    const auto in_new_buffer = file != nullptr ? file->find_symbol(names.in_new_buffer) : std::nullopt;
    const auto outside = in_new_buffer ? file->find_symbol(names.outside) : std::nullopt;
    if (outside)
      return std::make_shared<TracerAddresses>(TracerAddresses{in_new_buffer->address, outside->address});
  }
  return nullptr;
}

}  // namespace

void Allocations::watch(const Mapping& libjvm) {
  Image& image = *libjvm.image;
  const auto tracers = image.facts<TracerAddresses>([&] {
    const auto own = find_tracers(image.elf.get());
    return own ? own : find_tracers(find_debug_file(*image.elf, image.file_opener()).get());
  });
  if (!tracers) {
    return host_.note(
        fmt::format("a JVM's memory is not measured: {} has no symbols for its allocator; install the JDK's "
                    "debug symbols, or "
                    "record with JFR and give that file to `hotline report`. CPU time is still recorded",
                    libjvm.path));
  }
  in_new_buffer_ = libjvm.bias + raw(tracers->in_new_buffer);
  host_.set_breakpoints({{in_new_buffer_}, {libjvm.bias + raw(tracers->outside)}}, /*needs_recipe=*/false);
}

// A buffer is charged when it is full, so that a brief thread is not blamed for one that it has barely used.
Allocation Allocations::measure(const Snapshot& hit) {
  const auto [entry, is_first] = buffers_.try_emplace(hit.tid);
  Buffer& buffer = entry->second;
  const uint64_t size = hit.registers.get(kThirdArgument).value_or(0);
  if (hit.registers.pc() == in_new_buffer_) {
    const uint64_t full = std::exchange(buffer, {size}).unclaimed;
    if (!is_first) return {full};
    // After a rest, it is seldom the thread's first buffer.
    return {hit.weight > kWholeHit ? size : hit.registers.get(kFourthArgument).value_or(0)};
  }
  // Smaller objects go on to fill the buffer's last bytes, where this one could not begin.
  if (std::exchange(buffer.has_overflowed, true) || size >= buffer.unclaimed) return {size};
  return {std::exchange(buffer.unclaimed, size)};
}

void Allocations::label(Walk& hit) {
  const Address klass = hit.snapshot().registers.get(kClass).value_or(0);
  auto known = classes_.find(klass);
  try {
    if (known == classes_.end() || class_clock_.needs_check(known->second.lease)) {
      std::string name = java::class_name(objects_.name_of_class(klass));
      if (known != classes_.end() && known->second.name == name) {
        class_clock_.renew(known->second.lease);
      } else {
        known = classes_.insert_or_assign(klass, Class{std::move(name), class_clock_.grant()}).first;
      }
    }
  } catch (const BadStructure&) {
    known = classes_.end();
  }
  const bool is_known = known != classes_.end() && class_clock_.was_there_at_sample(known->second.lease);
  hit.set_label(is_known ? std::string_view(known->second.name)
                         : "[unknown: a class that was gone when read]");
}

void Allocations::drop_ended() {
  absl::erase_if(buffers_,
                 [&](const auto& entry) { return !host_.target().thread_names.contains(entry.first); });
  absl::erase_if(classes_, [&](const auto& entry) { return class_clock_.is_abandoned(entry.second.lease); });
}

}  // namespace hotline::hotspot
