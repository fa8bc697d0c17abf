#pragma once

#include "runtimes/kit/interleaver.h"
#include "runtimes/ruby/call_stack.h"

namespace hotline::ruby {

enum class Activity { none, collector, compiler, jit_compiler };

// Makes one stack of a sample's native frames and its Ruby frames.
class StackMerger {
 public:
  StackMerger(const Vm& vm, const Image& image) : vm_(vm), image_(image), interleaver_(image) {}

  // Takes the walk's native frames. Follow it with one of the others.
  Execution survey(Walk& walk, bool has_seen_jit);
  void merge(Walk& walk, const CallStack& stack, Activity activity);
  void mark_missing_frames() { interleaver_.end_without_runs(entries_, uncopied_); }

 private:
  Address in_file(size_t index) const { return interleaver_.code_address(index) - vm_.bias; }
  Activity activity_of_native_frames();
  void put_activity(Walk& walk, const Site& activity, size_t anchor);
  size_t end_of_c_function(const StackFrame& frame, bool is_called_by_c, size_t anchor);

  const Vm& vm_;
  const Image& image_;
  kit::Interleaver interleaver_;
  const Site uncopied_{unknown_frame("Ruby frames were not copied", kRuby)};
  // In the order of Activity.
  const Site activities_[3]{Site(named_frame("[garbage collection]", FrameKind::activity, kRuby)),
                            Site(named_frame("[compiling]", FrameKind::activity, kRuby)),
                            Site(named_frame("[JIT compiler]", FrameKind::activity, kRuby))};

  // Of the sample at hand, as indexes of native frames.
  std::vector<size_t> entries_;  // Each rb_vm_exec().
  size_t placed_ = 0;
};

}  // namespace hotline::ruby
