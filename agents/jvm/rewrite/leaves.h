#pragma once

#include "java/class_file.h"
#include "jvm/rewrite/instructions.h"

// A few tiny methods of the JDK run in nearly every hot loop, where their counters would cost more than they
// do.
//
// Each of these leaves gets a twin, which rewritten code calls in its place. The callers' counts say how
// often the twin returned, so its usual path needs no counter. Reflection, method handles and hidden classes
// still reach the original, which counts as any method does.
//
// A twin differs only in that it returns a long. Stack traces and the JVM's messages do not show that.

namespace hotline::jvm {

// Synthetic and strict, as no method of those classes is.
inline constexpr uint16_t kTwinFlags = 0x1800;

// Its number, or kNone. A leaf calls only those with higher numbers, unless it throws.
uint32_t leaf_named(const java::MemberReference& method);
bool has_leaves(std::string_view class_name);
std::string twin_descriptor(std::string_view descriptor);

struct Twin {
  uint32_t method = 0;  // The original's index in its class.
  uint32_t leaf = kNone;
};
std::vector<Twin> twins_in(const java::ClassFile& file);

}  // namespace hotline::jvm
