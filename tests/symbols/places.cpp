#include "places.h"

#include <sstream>

#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {

Places::Places(const Scratch& scratch, const Arguments& flags, const std::string& compiler,
               const std::string& name)
    : path_(scratch.compile(kPlacesSource, name, flags, compiler)) {
  std::istringstream lines(run({path_}).out);
  for (std::string label; lines >> label;) lines >> addresses_[label];
}

Result Places::symbolize(const std::string& label, const RunOptions& options) const {
  return run_hotline({"symbolize", "-e", path_, address(label)}, options);
}

std::string Places::frame(const std::string& name, const std::string& marker) {
  return fmt::format("{}\n{}:{}\n", name, source_path(kPlacesSource), line_of(kPlacesSource, "// " + marker));
}

std::string Places::inlined_answer() {
  return frame("ns::Table::probe(unsigned long) const", "in probe") +
         frame(
             "ns::hash(ns::Table const&, unsigned long, char const* const*, ns::Box<long>*, int (*)(double, "
             "...))",
             "in hash") +
         frame("ns::Table::find(int)", "in find") + "\n";
}

}  // namespace hotline::testing
