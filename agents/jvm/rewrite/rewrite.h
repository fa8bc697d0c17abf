#pragma once

#include "java/class_file.h"
#include "jvm/rewrite/solve.h"

namespace hotline::jvm {

inline constexpr int kNewestClassVersion = 69;  // Java 25.

struct RewrittenMethod {
  uint32_t counters = 0;  // 0 if it is unchanged.
  std::string why_not;    // Empty if it is counted, is not wanted, or has no code.
};

struct RewrittenClass {
  std::string bytes;
  std::vector<RewrittenMethod> methods;
};

// The method at index i gets the id `first_id + i`. Throws an Error if the class must stay as it is.
// Unless `wanted` is empty, it says which methods get counters.
RewrittenClass rewrite_class(const java::ClassFile& file, uint32_t first_id,
                             const std::vector<bool>& wanted = {});

// Whether rewrite_class() wrote it, before whatever another agent has done to it since.
bool is_rewritten(const java::ClassFile& file);

// A frame in a rewritten method, as the JVM describes it.
struct LiveFrame {
  uint32_t offset = 0;
  uint32_t code_size = 0;
};

// Turns a rewritten method's counters back into counts of its original instructions.
class MethodSolver {
 public:
  MethodSolver(const java::ClassFile& file, size_t index, uint32_t id);

  // `consistent` is also false if a frame holds counts that are lost.
  MethodCounts counts(std::span<const int64_t> counters, std::span<const LiveFrame> frames) const;

 private:
  const java::ClassFile& file_;
  const java::Member& method_;
  uint32_t id_;
  Plan plan_;
};

}  // namespace hotline::jvm
