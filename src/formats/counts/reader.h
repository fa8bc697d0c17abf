#pragma once

#include "formats/common/format.h"
#include "formats/counts/count_builder.h"

namespace hotline {

// What the JVM's agent writes when it is used alone.
extern const Format kCountsFormat;

namespace count {

struct AgentResults {
  std::vector<CountedProcess> processes;  // The one that loaded the agent, and its forks.
  bool whole = true;                      // If not, a JVM has yet to exit, or never will.
};

// Adds an agent's records, and the tables of PHP or Python, to `counts`. At damage it throws, and what came
// before stays.
AgentResults read_results(Bytes records, const std::vector<Bytes>& tables, CountBuilder& counts);

}  // namespace count
}  // namespace hotline
