#include "profile/site.h"

#include <fmt/core.h>

namespace hotline {

SiteFrame named_frame(std::string name, FrameKind kind, RuntimeKind runtime, std::string module) {
  return {.function = std::make_shared<SiteFunction>(
              SiteFunction{.name = std::move(name), .module = std::move(module), .runtime = runtime}),
          .kind = kind};
}

SiteFrame unknown_frame(std::string_view why, RuntimeKind runtime) {
  return named_frame(fmt::format("[unknown: {}]", why), FrameKind::unknown, runtime);
}

SiteFrame truncated_frame(std::string_view why) {
  return named_frame(fmt::format("[truncated: {}]", why), FrameKind::truncated);
}

}  // namespace hotline
