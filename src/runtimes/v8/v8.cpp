#include "runtimes/v8/v8.h"

#include <re2/re2.h>

#include "runtimes/kit/recognition.h"
#include "runtimes/v8/frames_x86_64.h"

namespace hotline::v8 {
namespace {

struct Binary {
  Binary(const std::shared_ptr<const ElfFile>& elf, std::shared_ptr<const Layout> layout)
      : builtins(elf, std::move(layout)), edges(builtins.code()) {}

  Builtins builtins;
  BuiltinEdges edges;
};

// After an option, an argument may be its value, and so a secret. Then only a script's extension tells.
std::string script_among(const std::vector<std::string>& arguments) {
  static const RE2 script(R"([^-].*\.[cm]?[jt]sx?)");
  static const RE2 evaluates(R"(-[ep]+|--eval.*|--print.*|-)");
  static const RE2 preloads(R"(-r|--require|--import|--(?:experimental-)?loader)");
  for (size_t i = 1; i < arguments.size() && !RE2::FullMatch(arguments[i], evaluates); ++i) {
    const std::string& each = arguments[i];
    if ((i == 1 && !each.starts_with('-')) || RE2::FullMatch(each, script)) return each;
    if (RE2::FullMatch(each, preloads)) {
      ++i;
    } else if (!each.starts_with('-')) {
      break;
    }
  }
  return {};
}

class V8Process final : public RuntimeProcess {
 public:
  V8Process(RuntimeHost& host, std::shared_ptr<Binary> binary, const Mapping& mapping)
      : host_(host),
        binary_(std::move(binary)),
        builtins_(binary_->builtins),
        image_(mapping.image.get()),

        attach_time_(host.now()),
        now_(attach_time_),
        frames_(builtins_, binary_->edges) {
    host.name_program(script_among(host.read_arguments()));
    for (const Mapping& each : host.target().mappings.all()) on_mapping(each);
  }

  void poll() override {
    // A script that ends at once takes most of its names with it.
    constexpr Nanoseconds kYouth = kSecond;
    now_ = host_.now();
    absl::erase_if(isolates_,
                   [&](const auto& each) { return !host_.target().thread_names.contains(each.first); });
    const bool is_young = host_.target().start_time != 0 && now_ < attach_time_ + kYouth;
    for (auto& [tid, isolate] : isolates_) {
      if (isolate.take_has_learned() && is_young) host_.hurry();
      if (isolate.has_met_maglev_without_lines() && !std::exchange(has_told_of_maglev_, true)) {
        host_.note(
            "this Node keeps no lines for its Maglev compiler, so some time goes to a function as a whole, "
            "with "
            "what it inlines; run node with --no-maglev for all lines");
      }
    }
  }

  void on_mapping(const Mapping& mapping) override {
    // The built-ins' second mapping has another bias than the binary's data.
    if (mapping.image.get() == image_ &&
        mapping.to_elf(mapping.end) > builtins_.start() + builtins_.code().size() + kPageSize)
      bias_ = mapping.bias;
    if (mapping.image) return;
    frames_.forget_mapping(mapping.start);
    copies_.erase(mapping.start);
    if (const auto offset = builtins_.offset_of_copy(host_.target().memory, mapping))
      copies_[mapping.start] = *offset;
  }

  void begin(Walk& /*walk*/) override {
    isolate_ = nullptr;
    frames_.begin();
  }

  Step step(Walk& walk) override {
    const Mapping* mapping = walk.mapping();
    if (mapping == nullptr) return Step::not_mine;
    // No built-in ends with a call, but deoptimisation makes frames return to the start of one.
    const std::optional<uint32_t> offset = offset_in_blob(*mapping, walk.pc());
    if (!offset && (mapping->image || mapping->path.starts_with("[v"))) return Step::not_mine;
    if (isolate_ == nullptr) isolate_ = &isolate_of(walk.snapshot().tid);
    if (!builtins_.is_learned()) learn_builtins(walk);
    return offset ? frames_.step_builtin(walk, *isolate_, builtins_.at(*offset), *offset)
                  : frames_.step_generated(walk, *isolate_);
  }

  SiteFrames symbolize(Address address) override {
    const Mapping* mapping = host_.target().mappings.find(address);
    if (mapping == nullptr || mapping->image) return {};
    now_ = host_.now();
    const Isolate::Place* place = isolate_of(host_.target().pid).in_instructions(address, false, {now_});
    return place != nullptr ? place->site.frames() : SiteFrames{};
  }

 private:
  std::optional<uint32_t> offset_in_blob(const Mapping& mapping, Address address) const {
    uint64_t offset = UINT64_MAX;
    if (mapping.image.get() == image_) {
      offset = mapping.to_elf(address) - builtins_.start();
    } else if (const auto copy = copies_.find(mapping.start); copy != copies_.end()) {
      offset = address - mapping.start + copy->second;
    }
    return offset < builtins_.code().size() ? std::optional<uint32_t>(offset) : std::nullopt;
  }

  Isolate& isolate_of(uint32_t tid) {
    Isolate& isolate = isolates_.try_emplace(tid, host_, builtins_).first->second;
    isolate.begin_round(now_);
    return isolate;
  }

  void learn_builtins(Walk& walk) {
    constexpr int kMostAttempts = 500;
    const Target& target = host_.target();
    const std::optional<Address> isolate = walk.registers().get(kRootRegister);
    if (!isolate || !target.memory.read<Address>(*isolate)) return;
    try {
      builtins_.learn(target.memory, bias_, *isolate, [&](Address address) {
        const Mapping* mapping = target.mappings.find(address);
        return mapping != nullptr ? offset_in_blob(*mapping, address) : std::nullopt;
      });
    } catch (const kit::BadStructure&) {
      if (++attempts_ == kMostAttempts)
        kit::refuse(builtins_.layout().vm, "has no table of built-ins where Node has it");
    }
  }

  RuntimeHost& host_;
  std::shared_ptr<Binary> binary_;
  Builtins& builtins_;
  const Image* image_;
  uint64_t bias_ = 0;
  Nanoseconds attach_time_;
  Nanoseconds now_;
  FrameWalker frames_;
  absl::flat_hash_map<Address, uint32_t> copies_;  // Of the built-ins: from a mapping's start to its offset.
  absl::node_hash_map<uint32_t, Isolate> isolates_;  // By thread.
  Isolate* isolate_ = nullptr;                       // Of the sample at hand, once it needs one.
  int attempts_ = 0;
  bool has_told_of_maglev_ = false;
};

class V8Runtime final : public Runtime {
 public:
  std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const override {
    if (!host.target().is_live) return nullptr;
    auto binary = kit::recognise<Binary>(mapping, [&](const ElfFile& elf) {
      auto layout = Layout::of(elf);
      return layout ? std::make_shared<Binary>(mapping.image->elf, std::move(layout)) : nullptr;
    });
    return binary ? std::make_unique<V8Process>(host, std::move(binary), mapping) : nullptr;
  }
};

}  // namespace

RuntimeTraits traits() {
  return {.kind = kRuntime,
          .key = "javascript",
          .label = "JavaScript",
          .hue = 162,
          .make = std::make_unique<V8Runtime>,
          .vm_name = "Node",
          .rules = rules,
          .may_lack_lines = true,
          .source = {.interpreters = {"node"}},
          .heap = {HeapTraits::Kind::unmeasured}};
}

}  // namespace hotline::v8
