#include "binary/go/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace hotline::go {
namespace {

// What Go calls the module of `go build FILE.go`.
constexpr std::string_view kLooseFiles = "command-line-arguments";

// The module cache writes a capital as '!' and the small letter.
std::string without_escapes(std::string_view path) {
  std::string plain;
  for (size_t i = 0; i < path.size(); ++i)
    plain += path[i] == '!' && i + 1 < path.size() ? absl::ascii_toupper(path[++i]) : path[i];
  return plain;
}

}  // namespace

Names::Names(std::unique_ptr<Program> program) : program_(std::move(program)) {
  FunctionTable& table = program_->functions();
  const auto known = table.find_named("runtime.goexit");
  if (!known) return;
  for (const FunctionTable::Frame& frame : table.frames(*known, known->start))
    library_root_ = frame.file.substr(0, frame.file.rfind("runtime/"));
}

std::string Names::origin_of(std::string_view file) const {
  const BuildInfo& build = program_->build();
  if (!library_root_ || file.starts_with('<')) return {};
  const bool is_trimmed = library_root_->empty();
  // Go's own commands lie among its library.
  if (file.starts_with(*library_root_ + "cmd/") && build.own_modules.empty()) return "cmd";
  if (!is_trimmed && file.starts_with(*library_root_)) return build.version;

  // A file is in the module cache, or with -trimpath is written as if it were, after the module and an '@'.
  const size_t version = file.find("@v");
  const std::string module = version == file.npos ? "" : "/" + without_escapes(file.substr(0, version));
  std::string_view longest;
  for (const std::string& own : build.own_modules) {
    const bool is_its = module.empty() ? file.starts_with(own + "/") : module.ends_with("/" + own);
    if (is_its && own.size() > longest.size()) longest = own;
  }
  if (!longest.empty() || !module.empty()) return std::string(longest);

  // Go keeps paths without a dot in their first part for its library, but for those of own modules.
  const std::string_view first = file.substr(0, file.find('/'));
  if (first == "." || first == kLooseFiles) return std::string(kLooseFiles);
  if (!is_trimmed) return build.own_modules.empty() ? std::string(kLooseFiles) : build.own_modules[0];
  return first.empty() || first.find('.') != first.npos ? "" : build.version;
}

std::shared_ptr<const SiteFunction> Names::function_of(const FunctionTable::Frame& frame) {
  auto& function = functions_[{frame.name.data(), frame.file.data(), frame.start_line}];
  if (!function) {
    function = std::make_shared<const SiteFunction>(SiteFunction{.name = std::string(frame.name),
                                                                 .file = std::string(frame.file),
                                                                 .start_line = frame.start_line,
                                                                 .runtime = kRuntimeKind,
                                                                 .origin = origin_of(frame.file)});
  }
  return function;
}

// Its file is that of its start, though //line comments may put the rest in others.
std::shared_ptr<const SiteFunction> Names::outermost_function(const FunctionTable::Function& function) {
  auto& known = by_start_[function.start];
  if (!known) {
    const std::vector<FunctionTable::Frame> frames = program_->functions().frames(function, function.start);
    known = function_of(frames.empty() ? FunctionTable::Frame{function.name} : frames.back());
  }
  return known;
}

SiteFrames Names::lookup(ElfAddress address) {
  FunctionTable& table = program_->functions();
  const uint64_t offset = program_->offset_of(address);
  const auto function = table.find(offset);
  if (!function) return {};
  const std::vector<FunctionTable::Frame> frames = table.frames(*function, offset);
  SiteFrames named;
  named.reserve(frames.size());
  for (const FunctionTable::Frame& frame : frames) {
    const bool is_inlined = &frame != &frames.back();
    auto named_function = is_inlined ? function_of(frame) : outermost_function(*function);
    named.push_back({.file = frame.file == named_function->file ? "" : std::string(frame.file),
                     .line = frame.line,
                     .kind = FrameKind::native,
                     .inlined = is_inlined});
    named.back().function = std::move(named_function);
  }
  return named;
}

std::optional<ElfSymbol> Names::function_at(ElfAddress address) {
  const auto function = program_->functions().find(program_->offset_of(address));
  if (!function) return std::nullopt;
  return ElfSymbol{program_->address_of(function->start), function->end - function->start};
}

}  // namespace hotline::go
