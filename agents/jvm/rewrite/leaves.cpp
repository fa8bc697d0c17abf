#include "jvm/rewrite/leaves.h"

#include <algorithm>

namespace hotline::jvm {
namespace {

// None can be overridden or wait, and each returns an int, less, or nothing. A JDK may lack some.
constexpr java::MemberReference kLeaves[] = {
    {"java/lang/String", "charAt", "(I)C"},
    {"java/lang/String", "length", "()I"},
    {"java/lang/String", "isEmpty", "()Z"},
    {"java/lang/String", "isLatin1", "()Z"},
    {"java/lang/String", "coder", "()B"},
    {"java/lang/AbstractStringBuilder", "isLatin1", "()Z"},
    {"java/lang/StringLatin1", "charAt", "([BI)C"},
    {"java/lang/StringLatin1", "checkIndex", "(I[B)V"},
    {"java/lang/String", "checkIndex", "(II)V"},
    {"java/util/Objects", "checkIndex", "(II)I"},
    {"jdk/internal/util/Preconditions", "checkIndex", "(IILjava/util/function/BiFunction;)I"},
    {"java/lang/Math", "min", "(II)I"},
    {"java/lang/Math", "max", "(II)I"},
    {"java/lang/Math", "abs", "(I)I"},
    {"java/lang/Integer", "intValue", "()I"},
};

}  // namespace

uint32_t leaf_named(const java::MemberReference& method) {
  const auto* found = std::ranges::find_if(kLeaves, [&](const java::MemberReference& leaf) {
    return leaf.name == method.name && leaf.class_name == method.class_name &&
           leaf.descriptor == method.descriptor;
  });
  return found != std::end(kLeaves) ? found - kLeaves : kNone;
}

bool has_leaves(std::string_view class_name) {
  return std::ranges::count(kLeaves, class_name, &java::MemberReference::class_name) > 0;
}

std::string twin_descriptor(std::string_view descriptor) {
  return std::string(descriptor.substr(0, descriptor.size() - 1)) + 'J';
}

std::vector<Twin> twins_in(const java::ClassFile& file) {
  std::vector<Twin> twins;
  if (!has_leaves(file.name())) return twins;
  for (uint32_t index = 0; index < file.methods().size(); ++index) {
    const java::Member& method = file.methods()[index];
    const uint32_t leaf = leaf_named({file.name(), method.name, method.descriptor});
    if (leaf != kNone) twins.push_back({index, leaf});
  }
  return twins;
}

}  // namespace hotline::jvm
