#include "formats/common/exported.h"

#include <algorithm>

namespace hotline {

const std::string& program_name(const Profile& profile) {
  std::vector<int64_t> weights(profile.processes.size());
  for (const Sample& sample : profile.samples)
    weights[index_of(profile[sample.thread].process)] += sample.weight;
  const Process& process = profile[ProcessId(std::ranges::max_element(weights) - weights.begin())];
  if (process.program != StringId::none) return profile[process.program];
  return profile[process.executable != StringId::none ? process.executable : process.name];
}

}  // namespace hotline
