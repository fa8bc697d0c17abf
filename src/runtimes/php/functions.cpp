#include "runtimes/php/functions.h"

namespace hotline::php {
namespace {

constexpr size_t kMaxBytes = 48 << 20;
constexpr size_t kMaxListedOplines = 20'000;
constexpr size_t kOplinesListedAtOnce = 20'000;
constexpr uint32_t kSamplesWorthAListing = 8;
constexpr size_t kBytesOfFunction = 400;
constexpr size_t kBytesOfSite = 300;
constexpr size_t kBytesOfListedOpline = 200;
constexpr std::string_view kBuiltinModule = "[PHP built-in]";

}  // namespace

const std::shared_ptr<Function>& Functions::find(const Identity& identity) {
  const uint64_t numbers[] = {
      uint64_t{identity.start_line} << 32 | identity.end_line,
      identity.opline_count | identity.class_name.size() << 32 | identity.name.size() << 48,
      identity.edition};
  key_.assign(reinterpret_cast<const char*>(numbers), sizeof numbers);
  key_.append(identity.class_name).append(identity.name).append(identity.file);
  std::shared_ptr<Function>& function = by_identity_[key_];
  if (!function) {
    bytes_ += kBytesOfFunction + 3 * key_.size();
    function = std::make_shared<Function>();
    function->named = std::make_shared<SiteFunction>(
        SiteFunction{.name = function_name(identity.class_name, identity.name, identity.file),
                     .file = std::string(identity.file),
                     .start_line = identity.start_line,
                     .module = std::string(identity.file.empty() ? kBuiltinModule : identity.file),
                     .runtime = RuntimeKind::php});
  }
  return function;
}

bool Functions::is_due_to_be_listed(const Function& function) const {
  return !function.is_listed &&
         (listed_oplines_ < kOplinesListedAtOnce || function.times_sampled >= kSamplesWorthAListing);
}

void Functions::set_body(Function& function, std::vector<Opline> new_oplines,
                         const OperandContext& operands) {
  const std::vector<Opline>& oplines = function.oplines = std::move(new_oplines);
  bytes_ += oplines.size() * sizeof(Opline);
  const bool was_listed = std::exchange(function.is_listed, false);
  function.is_listed = !oplines.empty() && is_due_to_be_listed(function);
  if (!was_listed && !function.is_listed) return;
  auto named = std::make_shared<SiteFunction>(*function.named);
  named->body.clear();
  if (function.is_listed && oplines.size() <= kMaxListedOplines) {
    listed_oplines_ += oplines.size();
    named->body.reserve(oplines.size());
    for (uint32_t index = 0; index < oplines.size(); ++index) {
      const Opline& opline = oplines[index];
      named->body.push_back({.index = static_cast<int32_t>(index),
                             .line = opline.line,
                             .opcode = std::string(opcode_name(opline.opcode)),
                             .operands = operands_text(operands, opline, index),
                             .handler = handler_name(opline)});
      bytes_ += kBytesOfListedOpline + named->body.back().operands.size();
    }
  }
  function.named = std::move(named);
  function.sites.clear();
}

std::string Functions::handler_name(const Opline& opline) const {
  const Handlers::Handler* handler = handlers_.at_label(opline.handler);
  return handler == nullptr ? "" : std::string(handler->name);
}

const Site& Functions::site(Function& function, FrameKind kind) {
  const std::pair key(UINT64_MAX, static_cast<uint64_t>(kind));
  if (const auto found = function.sites.find(key); found != function.sites.end()) return found->second;
  return function.sites.try_emplace(key, SiteFrame{.function = function.named, .kind = kind}).first->second;
}

const Site& Functions::site(Function& function, uint32_t index, const Opline& opline) {
  const std::pair key(uint64_t{index} << 32 | opline.line, opline.handler << 8 | opline.opcode);
  if (const auto found = function.sites.find(key); found != function.sites.end()) return found->second;
  return function.sites.try_emplace(key, new_site(function, index, opline)).first->second;
}

SiteFrame Functions::new_site(const Function& function, uint32_t index, const Opline& opline) {
  bytes_ += kBytesOfSite;
  return {.function = function.named,
          .line = opline.line,
          .kind = FrameKind::interpreted,
          .bytecode_index = static_cast<int32_t>(index),
          .opcode = std::string(opcode_name(opline.opcode)),
          .handler = handler_name(opline)};
}

void Functions::trim() {
  if (bytes_ < kMaxBytes) return;
  by_identity_ = {};
  bytes_ = 0;
  ++epoch_;
}

bool Functions::overfull() const { return bytes_ > 2 * kMaxBytes; }

}  // namespace hotline::php
