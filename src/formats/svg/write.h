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
  // What a sample of either profile adds to a variance, and whether that explains a difference.
  std::function<double(const Header& header, int64_t weight)> variance_of;
  std::function<bool(double before, double after, double variance)> is_noise;
};

// A flame graph without scripts, links or fonts, which hosts show as it is.
void write_svg(const Profile& profile, const SvgOptions& options, const TextSink& sink);

}  // namespace hotline
