#include "base/error.h"
#include "formats/counts/java_methods.h"
#include "jvm/rewrite/rewrite.h"

// Any class files make a good corpus.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hotline;
  const jvm::ClassOptions options{.first_id = 40000};
  jvm::RewrittenClass rewritten;
  try {
    rewritten =
        jvm::rewrite_class(java::ClassFile({data, size}), options, [](uint32_t id, uint32_t) { return id; });
  } catch (const Error&) {
    return 0;
  }
  // What was rewritten must parse and solve, without an error.
  const java::ClassFile file({data, size});
  const java::ClassFile result(as_bytes(rewritten.bytes));
  for (size_t index = 0; index < rewritten.methods.size(); ++index) {
    if (rewritten.methods[index].counters == 0) continue;
    const Bytes code = result.code(result.methods()[index]).value().instructions;
    const jvm::LiveFrame frame{static_cast<uint32_t>(size % code.size()), static_cast<uint32_t>(code.size())};
    const jvm::Instructions well_formed(code);
    jvm::MethodSolver(file, options, options.first_id + index, rewritten.methods[index].first_slot)
        .counts(std::vector<int64_t>(rewritten.methods[index].counters, 1), {&frame, 1});
    try {
      count::JavaMethods({data, size}).describe(index);
    } catch (const Error&) {
      return 0;
    }
  }
  return 0;
}
