#include "report/source/source_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr size_t kLongestSourceLine = 400;
constexpr size_t kTabStop = 4;

constexpr std::string_view kSourceExtensions =
    " c h cc hh cp cpp hpp cxx hxx c++ h++ C H inc inl ipp tcc tpp txx ixx cppm def cu cuh m mm y yy l ll re"
    " s S asm rs go zig d nim swift f F for f77 f90 F90 f95 f03 f08 adb ads pas pp cob cbl ml hs pyx pxd"
    " java kt kts scala groovy clj cljc php phtml module install theme erl hrl xrl yrl escript ex exs eex"
    " heex gleam lfe js mjs cjs ts mts cts jsx tsx py rb pl pm lua cs fs dart jl"
    " rake ru gemspec erb haml slim jbuilder ";

}  // namespace

SourceFile::SourceFile(std::string path, std::string bytes, Nanoseconds modified)
    : path_(std::move(path)), modified_(modified) {
  std::string converted;
  const std::string_view decoded = decoded_text(as_bytes(bytes), converted);
  text_ = decoded.data() == bytes.data() ? std::move(bytes) : std::string(decoded);
  if (text_.find('\n') == std::string::npos) std::ranges::replace(text_, '\r', '\n');
  if (!text_.empty() && text_.back() != '\n') text_ += '\n';
  for (size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    starts_.push_back(end + 1);
  }
}

std::string SourceFile::line(uint32_t number) const {
  if (number == 0 || number > line_count()) return {};
  std::string line;
  for (uint32_t at = starts_[number - 1]; at < starts_[number]; ++at) {
    const bool continues_character = (text_[at] & 0xc0) == 0x80;
    if (line.size() >= kLongestSourceLine + (continues_character ? 3 : 0)) return line + "…";
    if (text_[at] == '\t') {
      line.append(kTabStop - line.size() % kTabStop, ' ');
    } else {
      line += text_[at];
    }
  }
  line.erase(line.find_last_not_of(" \r\n\f") + 1);
  return line;
}

bool has_source_extension(std::string_view path) {
  const std::string_view name = base_name(path);
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos && name[0] != '.' && name.find(' ', dot) == std::string_view::npos &&
         kSourceExtensions.find(fmt::format(" {} ", name.substr(dot + 1))) != std::string_view::npos;
}

bool is_source_without_extension(std::string_view path, std::string_view bytes) {
  if (base_name(path).find('.') != std::string_view::npos) return false;
  const std::string_view first_line = bytes.substr(0, std::min<size_t>(bytes.find('\n'), 200));
  const auto says = [&](std::string_view word) { return first_line.find(word) != std::string_view::npos; };
  const auto runs_it = [&](const RuntimeTraits& traits) {
    return std::ranges::any_of(traits.source.interpreters, says);
  };
  return first_line.starts_with("<?php") || says("-*- C++ -*-") ||
         (first_line.starts_with("#!") && std::ranges::any_of(all_traits(), runs_it));
}

}  // namespace hotline
