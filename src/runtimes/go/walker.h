#pragma once

#include "runtimes/go/binary.h"
#include "runtimes/go/labels.h"
#include "runtimes/go/thread.h"
#include "unwind/walk.h"

namespace hotline::go {

// Makes one stack of the three that a thread of Go's uses. From the root, with C calling back into Go:
//
//   goroutine   goexit main.work cgocall ╮              ╭ cgocallbackg main.callback mallocgc ╮
//   thread                    asmcgocall ╰ c_function … ╯ cgocallback             systemstack ╰ mheap.alloc
//
// Each frame is stepped as a native one, by Go's tables. This corrects where some of those steps lead.
class Walker {
 public:
  Walker(std::shared_ptr<Binary> binary, const Mapping& mapping)
      : binary_(std::move(binary)), image_(mapping.image), bias_(mapping.bias) {}

  void begin(const Walk& walk, const Thread& thread);
  Step step(Walk& walk);
  void finish(Walk& walk);

 private:
  struct Frame {
    Place place;
    Registers registers;
    bool interrupted = false;

    Address sp() const { return registers.sp(); }
  };
  struct WayBack {
    Address pc = 0;
    Address sp = 0;
  };

  ElfAddress to_elf(Address address) const { return ElfAddress{address - bias_}; }
  Step leave(Walk& walk, const Frame& frame);
  Step leave_thread_stack(Walk& walk, const Frame& frame);
  Step return_to_goroutine_from_c(Walk& walk, const Frame& frame);
  Step return_to_c(Walk& walk, const Frame& frame);
  Step leave_moved_frame(Walk& walk, const Frame& frame);
  Step resume(Walk& walk, Address pc, Address sp);
  bool returns_to_go(const Walk& walk, Address slot);
  std::string_view first_function(Walk& walk);

  std::shared_ptr<Binary> binary_;
  std::shared_ptr<const Image> image_;  // Holds the bytes that `binary_` reads.
  uint64_t bias_;
  LabelReader labels_;
  const Site lost_frames_{unknown_frame("native callers that cannot be unwound")};

  // Of the sample at hand.
  Thread thread_;
  bool is_scheduling_ = false;
  bool has_met_goroutine_ = false;
  size_t goroutine_frames_ = 0;  // How many frames lie within the goroutine's root, once that is met.
  Address next_callback_ = 0;    // The frame on the thread's stack from which C last called Go.
  WayBack way_back_;             // To the goroutine, should native code fail to lead there.
};

}  // namespace hotline::go
