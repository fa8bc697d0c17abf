#include "support/node.h"

#include <fstream>

#include "base/mapped_file.h"
#include "support/paths.h"

namespace hotline::testing {

std::string node_of(const std::string& version) { return runtime_program(version, "node"); }

NodeCopy::NodeCopy(const Scratch& scratch, const std::string& node) {
  const std::string library =
      run({node, "-e",
           R"(fs.writeSync(1, /\/.*libnode.*|$/.exec(fs.readFileSync('/proc/self/maps', 'utf8'))[0]))"})
          .out;
  binary = scratch.copy(library.empty() ? node : library);
  command = library.empty() ? Arguments{binary} : Arguments{"env", "LD_PRELOAD=" + binary, node};
}

void NodeCopy::hide_layout() const {
  const size_t at = as_text(MappedFile::open(binary).bytes()).find("v8dbg_off_fp_function");
  std::fstream(binary).seekp(static_cast<std::streamoff>(at)).put('x');
}

}  // namespace hotline::testing
