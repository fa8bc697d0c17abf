#include "cli/output_names.h"

#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace hotline {

const char* export_format_for(std::string_view path) {
  static constexpr std::pair<std::string_view, const char*> kEndings[] = {{".svg", "svg"},
                                                                          {".speedscope.json", "speedscope"},
                                                                          {".speedscope", "speedscope"},
                                                                          {".json", "firefox"},
                                                                          {".pb", "pprof"},
                                                                          {".pprof", "pprof"},
                                                                          {".folded", "folded"},
                                                                          {".collapsed", "folded"},
                                                                          {".callgrind", "callgrind"}};
  if (path.ends_with(".gz")) path.remove_suffix(3);
  for (const auto& [ending, format] : kEndings) {
    if (path.ends_with(ending)) return format;
  }
  if (base_name(path).starts_with("callgrind.out")) return "callgrind";
  return nullptr;
}

void refuse_to_replace(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& path : inputs) {
    if (std::error_code missing;
        std::filesystem::equivalent(path == "-" ? "/dev/stdin" : path, output, missing)) {
      fail_usage("the output would replace {}, which it is made from; name another file with -o", path);
    }
  }
}

}  // namespace hotline
