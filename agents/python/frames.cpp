#include "python/frames.h"

#include <sys/uio.h>

#include "base/x86_64.h"
#include "python/counters.h"
#include "python/instrument.h"

namespace hotline::pycount {
namespace {

constexpr size_t kMostLinks = 1 << 20;

// A thread that is running, or was stopped by a signal, may show stale pointers. What cannot be read is zero.
template <typename T = Address>
T peek(Address address) {
  T value{};
  const iovec to{&value, sizeof value};
  const iovec from{reinterpret_cast<void*>(address), sizeof value};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno != EFAULT && address >= kPageSize)
    std::memcpy(&value, from.iov_base, sizeof value);  // A sandbox denies the call.
  return value;
}

bool has_type(Address object, const Object* type) {
  return object != 0 && peek(object + layout->type) == reinterpret_cast<Address>(type);
}

// Without the GIL, a thread may run its own copy. Those follow their number.
Address bytecode_of(Address frame, Address code) {
  if (layout->bytecode_copies == 0) return code + layout->bytecode;
  const Address copy = peek<uint32_t>(frame + layout->bytecode_copy);
  return peek(peek(code + layout->bytecode_copies) + sizeof(Address) * (1 + copy));
}

void depart_from_frame(Address frame, int64_t times) {
  const Address code = peek(frame + layout->code) & python::kReferenceMask;
  if (!has_type(code, &PyCode_Type)) return;
  const Address constants = peek(code + constants_offset());
  const uint64_t size = peek(constants + layout->size);
  const Address last = size > 0 ? peek(constants + layout->tuple_items + sizeof(Address) * (size - 1)) : 0;
  if (!has_type(last, original_type)) return;
  const auto original = peek<Original>(last + layout->size);
  const uint64_t unit = (peek(frame + layout->position) - bytecode_of(frame, code)) / python::kUnitBytes;
  counters->add_departures(original.first_slot, original.units, unit, times);
}

void depart_from_thread(Address thread, int64_t times) {
  Address frame = layout->c_frame != 0 ? peek(peek(thread + layout->c_frame) + layout->c_frame_frame)
                                       : peek(thread + layout->thread_frame);
  for (size_t links = 0; frame != 0 && links < kMostLinks; ++links, frame = peek(frame + layout->caller))
    depart_from_frame(frame, times);
}

}  // namespace

void depart_from_this_thread(int64_t times) {
  depart_from_thread(reinterpret_cast<Address>(PyGILState_GetThisThreadState()), times);
}

void depart_from_all_threads(int64_t times) {
  auto thread = reinterpret_cast<Address>(PyInterpreterState_ThreadHead(PyInterpreterState_Main()));
  for (size_t links = 0; thread != 0 && links < kMostLinks;
       ++links, thread = peek(thread + layout->next_thread))
    depart_from_thread(thread, times);
}

}  // namespace hotline::pycount
