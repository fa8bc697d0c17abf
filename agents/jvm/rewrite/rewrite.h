#pragma once

#include <functional>

#include "java/class_file.h"
#include "jvm/rewrite/emitter.h"

namespace hotline::jvm {

inline constexpr int kNewestClassVersion = 69;  // Java 25.

struct ClassOptions {
  // Its methods have the ids from this on, and then its twins.
  uint32_t first_id = 0;
  // Which methods get counters. If it is empty, all of every class do, and there are twins.
  std::vector<bool> wanted;

  std::vector<Twin> twins(const java::ClassFile& file) const {
    return wanted.empty() ? twins_in(file) : std::vector<Twin>();
  }
};

struct RewrittenMethod {
  uint32_t counters = 0;  // 0 if it is unchanged.
  uint32_t first_slot = kNone;
  std::string why_not;  // Empty if it is counted, is not wanted, or has no code.
};

struct RewrittenClass {
  std::string bytes;
  std::vector<RewrittenMethod> methods;  // For each id.
};

// Gives the first of the slots for a method's counters, or kNone.
using ReserveSlots = std::function<uint32_t(uint32_t id, uint32_t counters)>;

// Throws an Error if the class must stay as it is.
RewrittenClass rewrite_class(const java::ClassFile& file, const ClassOptions& options,
                             const ReserveSlots& reserve);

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
  MethodSolver(const java::ClassFile& file, const ClassOptions& options, uint32_t id, uint32_t first_slot);

  // `consistent` is also false if a frame holds counts that are lost. A twin needs its `returns`.
  MethodCounts counts(std::vector<int64_t> counters, std::span<const LiveFrame> frames,
                      int64_t returns = 0) const;

 private:
  Plan plan_;
  EmitOptions options_;
};

}  // namespace hotline::jvm
