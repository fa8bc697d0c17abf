#pragma once

#include "formats/common/text_output.h"
#include "profile/profile.h"

namespace hotline {

struct SvgOptions {
  std::vector<std::string> captions;  // Lines of text above the graph.
  bool lines = false;
  // To colour the graph by what changed since this profile, whose amounts are multiplied by `base_scale`.
  const Profile* base = nullptr;
  double base_scale = 1;
  std::function<bool(int64_t before, int64_t after)> is_noise;  // Given amounts as they were recorded.
};

// A flame graph without scripts, links or fonts, which hosts show as it is.
void write_svg(const Profile& profile, const SvgOptions& options, const TextSink& sink);

}  // namespace hotline
