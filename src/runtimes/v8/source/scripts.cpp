#include "runtimes/v8/source/scripts.h"

#include <absl/strings/escaping.h>

#include <filesystem>

#include "base/encoding.h"
#include "base/files.h"
#include "base/script_url.h"

namespace hotline::v8 {
namespace {

constexpr size_t kLongestSource = 256 << 20;
constexpr size_t kLongestPath = 4096;

// Gives the file's bytes, or throws the reason.
std::string read_targets_file(const Target& target, const std::string& path) {
  std::string answer = target.machine->ask("the file " + path, [&] {
    const UniqueFd fd = target.root->open_regular(path);
    const auto bytes = fd ? read_to_end(fd.get(), SourceMap::kLargest) : std::nullopt;
    return bytes ? *bytes + '+' : std::string(std::strerror(errno)) + '-';
  });
  const bool was_read = answer.ends_with('+');
  if (!answer.empty()) answer.pop_back();
  if (!was_read) fail("{}: {}", path, answer);
  return answer;
}

// Whether the script's file has been written anew since it was loaded, and so presumably its map. Both texts
// have ASCII as it is.
bool has_changed(const Target& target, const std::string& path, std::string_view loaded) {
  const auto ascii_of = [](std::string text) {
    std::erase_if(text, [](char each) { return (each & 0x80) != 0; });
    return text;
  };
  try {
    const std::string saved = read_targets_file(target, path);
    return saved != loaded && ascii_of(saved) != ascii_of(std::string(loaded));
  } catch (const Error&) {
    return false;  // A loader may make up a script's name.
  }
}

std::string content_of_data_url(std::string_view url) {
  const size_t comma = url.find(',');
  if (comma == url.npos) fail("its data: URL has no content");
  std::string content = percent_decoded(url.substr(comma + 1));
  std::string decoded;
  if (!url.substr(0, comma).ends_with(";base64")) return content;
  if (!absl::Base64Unescape(content, &decoded)) fail("its data: URL is not in base 64");
  return decoded;
}

// A URL may hold a whole program, or a password.
std::string path_of(const std::string& name) {
  if (name.empty()) return "[eval]";
  if (name.starts_with("data:")) return "[data: URL]";
  const size_t scheme_end = name.find("://");
  if (scheme_end == name.npos || name.starts_with("file:")) return path_of_script(name);
  return resolve_source(name, "");
}

}  // namespace

Script::Script(Heap& heap, Address object, const Target& target) {
  // In script.tq, the offsets follow the name, and the URL of a "sourceURL" comment precedes the map's.
  const auto& fields = heap.layout().script;
  std::string name = heap.string(heap.field(object, fields.name), kLongestPath);
  if (name.empty()) name = heap.string(heap.field(object, fields.source_map_url - 8), kLongestPath);
  path_ = path_of(name);
  first_line_ = heap.smi(object, fields.name + 8);
  first_column_ = heap.smi(object, fields.name + 16);

  const Address text = heap.field(object, fields.source);
  if (heap.type_of(text) != Heap::kNoType && !heap.is_string(text)) return;
  const std::string source = heap.narrow_string(text, kLongestSource);
  size_ = source.size();
  for (size_t start = 0; start != 0 || line_starts_.empty(); start = source.find('\n', start) + 1)
    line_starts_.push_back(start);

  // Packages seldom hold the files that their maps speak of.
  const Address url = heap.field(object, fields.source_map_url);
  const bool is_packaged = path_.find("/node_modules/") != path_.npos ||
                           path_.starts_with("/usr/share/nodejs/") || path_.starts_with("node:");
  if (!heap.is_string(url) || is_packaged) return;
  std::string link = heap.narrow_string(url, 2 * SourceMap::kLargest);
  if (!link.starts_with("data:")) link = heap.string(url, kLongestPath);
  try {
    if (!link.empty()) read_map(link, source, target);
  } catch (const Error& error) {
    map_problem_ = error.what();
  }
}

void Script::read_map(const std::string& url, std::string_view source, const Target& target) {
  const auto folder_of = [](const std::string& path) { return std::filesystem::path(path).parent_path(); };
  if (url.starts_with("data:")) {
    map_.emplace(content_of_data_url(url), folder_of(path_));
    return;
  }
  const std::string path = resolve_source(url.substr(0, url.find('?')), folder_of(path_));
  if (!path.starts_with('/')) fail("it is not a file on this machine");
  const std::string json = read_targets_file(target, path);
  if (has_changed(target, path_, source)) fail("the script on disk is no longer the one that runs");
  map_.emplace(json, folder_of(path));
}

Script::Place Script::place_of(uint32_t position) const {
  if (line_starts_.empty() || position > size_) return {&path_};
  const uint32_t line = std::ranges::upper_bound(line_starts_, position) - line_starts_.begin() - 1;
  const uint32_t column = position - line_starts_[line];
  if (const SourceMap::Place found = map_ ? map_->find(line, column) : SourceMap::Place{};
      found.file != nullptr)
    return {found.file, found.line + 1, found.column + 1, found.name};
  const auto from_one = [](int64_t index) { return static_cast<uint32_t>(std::max<int64_t>(index + 1, 0)); };
  return {&path_, from_one(int64_t{first_line_} + line),
          from_one(int64_t{line == 0 ? first_column_ : 0} + column)};
}

std::string_view Script::class_around(uint32_t position, Heap& heap, Address object) {
  if (line_starts_.empty()) return {};
  if (!classes_) classes_.emplace(heap.narrow_string(heap.field(object, heap.layout().script.source), size_));
  return classes_->around(position);
}

}  // namespace hotline::v8
