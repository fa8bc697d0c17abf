#include "runtimes/hotspot/allocations_x86_64.h"

#include "binary/debug_files.h"
#include "java/names.h"
#include "runtimes/hotspot/threads/threads.h"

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
constexpr Register kArguments[] = {Register::rdi, Register::rsi, Register::rdx, Register::rcx};

constexpr uint64_t kLargeBuffer = 2 << 20;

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
uint64_t Allocations::claim(Buffer& buffer, bool begins_buffer, uint64_t size) {
  if (begins_buffer) return std::exchange(buffer, {size}).unclaimed;
  // Smaller objects go on to fill the buffer's last bytes, where this one could not begin.
  if (std::exchange(buffer.has_overflowed, true) || size >= buffer.unclaimed) return size;
  return std::exchange(buffer.unclaimed, size);
}

Allocation Allocations::measure(const Snapshot& hit) {
  const auto argument = [&](size_t index) { return hit.registers.get(kArguments[index]).value_or(0); };
  const bool begins_buffer = hit.registers.pc() == in_new_buffer_;
  const bool is_whole = hit.weight <= kWholeHit;
  Buffer& buffer = buffers_[hit.tid];
  // After a rest, the first buffer that is seen of a thread is seldom its first.
  if (begins_buffer && buffer.unclaimed == 0) buffer.unclaimed = argument(is_whole ? 3 : 2);
  const uint64_t bytes = claim(buffer, begins_buffer, argument(2));
  round_bytes_ += static_cast<double>(bytes) * static_cast<double>(hit.weight) / kWholeHit;
  is_round_whole_ |= is_whole;
  ++hits_;
  large_buffers_ += begins_buffer && argument(2) >= kLargeBuffer ? 1 : 0;
  return {bytes};
}

// What all threads have allocated since the last call. Nothing if one has ended, and taken its counter with
// it.
std::optional<uint64_t> Allocations::read_gain() {
  constexpr size_t kMostThreads = 1000;
  const auto before = std::exchange(counters_, {});
  const Field counter = vm_.layout.thread.allocated_bytes;
  if (!counter || host_.target().thread_names.size() > kMostThreads) return std::nullopt;
  uint64_t gain = 0;
  size_t survivors = 0;
  for (const Address thread : read_java_threads(vm_)) {
    const auto bytes = host_.target().memory.read<uint64_t>(thread + counter.offset);
    require(bytes.has_value());
    const auto earlier = before.find(thread);
    const bool is_same = earlier != before.end() && earlier->second <= *bytes;
    gain += *bytes - (is_same ? earlier->second : 0);
    survivors += is_same ? 1 : 0;
    counters_[thread] = *bytes;
  }
  return survivors != 0 && survivors == before.size() ? std::optional(gain) : std::nullopt;
}

std::optional<double> Allocations::take_correction() {
  const double estimate = std::exchange(round_bytes_, 0);
  const bool is_whole = std::exchange(is_round_whole_, false);
  if (estimate <= 0 || (is_whole && counters_.empty())) return std::nullopt;
  std::optional<uint64_t> counted;
  try {
    counted = read_gain();
  } catch (const BadStructure&) {
    counters_.clear();
  }
  if (is_whole) counters_.clear();
  if (!counted) return std::nullopt;
  const auto gain = static_cast<double>(*counted);
  if (!is_whole) return account_.charge_window(estimate, gain) / estimate;
  account_.add_unrested(estimate, gain);
  return 1;
}

void Allocations::label(Walk& hit) {
  const Address klass = hit.snapshot().registers.get(kArguments[0]).value_or(0);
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

void Allocations::end_profile() {
  constexpr uint64_t kEnoughHits = 1000;
  if (std::exchange(hits_, 0) < kEnoughHits && large_buffers_ > 1) {
    host_.note(
        "a JVM's buffers are large, so few allocations were sampled and their shares are rough; record "
        "longer, or start it with -XX:TLABSize=256k -XX:-ResizeTLAB");
  }
  large_buffers_ = 0;
}

void Allocations::drop_ended() {
  absl::erase_if(buffers_,
                 [&](const auto& entry) { return !host_.target().thread_names.contains(entry.first); });
  absl::erase_if(classes_, [&](const auto& entry) { return class_clock_.is_abandoned(entry.second.lease); });
}

}  // namespace hotline::hotspot
