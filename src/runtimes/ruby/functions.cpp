#include "runtimes/ruby/functions.h"

namespace hotline::ruby {
namespace {

constexpr size_t kMostBytes = 64 << 20;
constexpr size_t kBytesOfFunction = 600;
constexpr size_t kBytesOfSite = 300;

}  // namespace

std::shared_ptr<Body> Functions::intern(Body body, const std::function<void(Body&)>& list) {
  uint64_t hash = 0;
  for (const Instruction& each : body.instructions)
    hash = (hash ^ (uint64_t{each.line} << 16 | each.opcode)) * 0x9e3779b97f4a7c15;
  const std::string key = fmt::format("{:x} {} {} {} {}{}", hash, body.first_line, body.node,
                                      body.label.size(), body.label, body.file);
  if (const auto known = bodies_.find(key); known != bodies_.end()) return known->second;
  list(body);
  bytes_ += 3 * key.size() + body.instructions.size() * (sizeof(Instruction) + sizeof(SiteInstruction));
  return bodies_[key] = std::make_shared<Body>(std::move(body));
}

Function& Functions::function(Body& body, const std::string& name) {
  Function& function = body.functions[name];
  if (!function.named) {
    bytes_ += kBytesOfFunction + body.listing.size() * sizeof(SiteInstruction);
    function.named = std::make_shared<SiteFunction>(SiteFunction{.name = name,
                                                                 .file = body.file,
                                                                 .start_line = body.first_line,
                                                                 .module = body.file,
                                                                 .runtime = kRuby,
                                                                 .body = body.listing});
  }
  return function;
}

const Site& Functions::site(Function& function, const Instruction& instruction, std::string_view opcode) {
  const auto index = static_cast<int32_t>(instruction.position);
  if (const auto known = function.sites.find(index); known != function.sites.end()) return known->second;
  bytes_ += kBytesOfSite;
  return function.sites
      .try_emplace(index, SiteFrame{.function = function.named,
                                    .line = instruction.line,
                                    .kind = FrameKind::interpreted,
                                    .bytecode_index = index,
                                    .opcode = std::string(opcode)})
      .first->second;
}

const Site& Functions::site(Function& function, uint32_t line, FrameKind kind) {
  const int64_t key = -(int64_t{line} << 8 | static_cast<int64_t>(kind));
  if (const auto known = function.sites.find(key); known != function.sites.end()) return known->second;
  return function.sites.try_emplace(key, SiteFrame{.function = function.named, .line = line, .kind = kind})
      .first->second;
}

void Functions::trim() {
  if (bytes_ < kMostBytes) return;
  bodies_ = {};
  bytes_ = 0;
  ++edition_;
}

}  // namespace hotline::ruby
