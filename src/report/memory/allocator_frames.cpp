#include "report/memory/allocator_frames.h"

#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include <algorithm>

#include "profile/memory.h"
#include "report/own/rules/all_rules.h"

namespace hotline {
namespace {

constexpr const char* kAllocatorNames =
    R"((?:_*(?:GI_+)?(?:libc_|je_|tc_|mi_|rjem_)?(?:(?:m|c|re|p?v|aligned_)allocx?|reallocarray|)"
    R"((?:posix_)?memalign)(?:@.*)?$|(?:void ?\* ?)?operator new|)"
    R"((?:\S+ )?(?:std|__gnu_cxx)::(?:__1::)?(?:(?:__)?(?:new_)?allocator(?:_traits)?<.*::allocate|)"
    R"(__libcpp_(?:allocate|operator_new)|_\w+<.*>::_M_(?:allocate|get_node)\()|)"
    R"((?:__rustc(?:\[\w+\])?::)?__r(?:ust|dl|g)_(?:re)?alloc|<?alloc::alloc::|std::sys::.*alloc::|<?std::alloc::|)"
    R"(\[malloc sampler\]|_?Py(?:Mem|Object)_(?:Raw)?(?:M|C|Re)alloc|zend_mm_|__zend_(?:m|c|re)alloc|_(?:safe_)?e(?:m|c|re)alloc))";

class AllocatorFrames {
 public:
  explicit AllocatorFrames(Profile& profile) : profile_(profile), is_allocator_(profile.functions.size()) {}

  void hide_in(std::vector<Sample>& samples) {
    for (Sample& sample : samples) {
      const auto [entry, is_new] = shown_.try_emplace(sample.stack);
      if (is_new) entry->second = without_allocators(without_slow_path(sample.stack));
      sample.stack = entry->second;
    }
  }

 private:
  const Location& location_of(StackId stack) const { return profile_[profile_[stack].location]; }

  bool is_allocator(const Frame& frame) {
    static const RE2 names(kAllocatorNames, RE2::Latin1);
    std::optional<bool>& known = is_allocator_[index_of(frame.function)];
    if (known) return *known;
    const Function& function = profile_[frame.function];
    const std::string& name = profile_[function.name];
    known = function.runtime <= RuntimeKind::native &&
            (profile_[profile_[function.module].path].find("libhotline-") != std::string::npos ||
             names.Match(name, 0, name.size(), RE2::ANCHOR_START, nullptr, 0));
    return *known;
  }

  // Of the VMs that are stopped in their own allocators, which may have no symbols.
  bool is_vm_binary(ModuleId module) {
    const auto [entry, is_new] = is_vm_binary_.try_emplace(module);
    for (const RuntimeRules& rules : all_rules()) {
      if (is_new && (rules.runtime == RuntimeKind::java || rules.runtime == RuntimeKind::php))
        entry->second |=
            RE2::PartialMatch(profile_[profile_[module].path], RE2(std::string(rules.vm_binaries)));
    }
    return entry->second;
  }

  StackId without_slow_path(StackId whole) {
    for (StackId stack = whole; stack != StackId::none; stack = profile_[stack].caller) {
      const Frame& frame = location_of(stack).frames.front();
      const RuntimeKind runtime = profile_[frame.function].runtime;
      if (frame.kind == FrameKind::stub) continue;
      if (runtime > RuntimeKind::kernel) return stack;
      if (!is_vm_binary(location_of(stack).module) && !is_vm_binary(profile_[frame.function].module)) break;
    }
    return whole;
  }

  StackId without_allocators(StackId whole) {
    for (StackId stack = whole; stack != StackId::none; stack = profile_[stack].caller) {
      const std::vector<Frame>& frames = location_of(stack).frames;
      // What an allocator has inlined is a part of it.
      const auto outermost =
          std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& each) { return is_allocator(each); });
      if (outermost == frames.rend()) return stack;
      if (outermost == frames.rbegin()) continue;
      Stack shorter = profile_[stack];
      LocationId& location = trimmed_[shorter.location];
      if (location == LocationId::none) {
        location = profile_.locations.add(
            {location_of(stack).module, location_of(stack).address, {outermost.base(), frames.end()}});
      }
      shorter.location = location;
      return profile_.stacks.add(shorter);
    }
    return whole;
  }

  Profile& profile_;
  std::vector<std::optional<bool>> is_allocator_;
  absl::flat_hash_map<ModuleId, bool> is_vm_binary_;
  absl::flat_hash_map<StackId, StackId> shown_;
  absl::flat_hash_map<LocationId, LocationId> trimmed_;
};

}  // namespace

void hide_allocator_frames(Profile& profile) {
  if (!is_alloc_or_live(profile.header.event) && profile.measures.empty()) return;
  AllocatorFrames frames(profile);
  if (is_alloc_or_live(profile.header.event)) frames.hide_in(profile.samples);
  for (Measure& measure : profile.measures) {
    if (is_alloc_or_live(measure.name)) frames.hide_in(measure.samples);
  }
}

}  // namespace hotline
