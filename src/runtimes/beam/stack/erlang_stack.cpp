#include "runtimes/beam/stack/erlang_stack.h"

#include "runtimes/beam/stack/sample_recipe.h"

namespace hotline::beam {
namespace {

constexpr std::string_view kBetweenFrames = "between Erlang frames";

// Before it calls such a fragment, a function has given each of its slots a value.
bool may_collect_garbage(Role role) {
  return role == Role::collects_garbage || role == Role::calls_light_bif || role == Role::calls_heavy_bif ||
         role == Role::calls_nif;
}

}  // namespace

CodeBlock* GeneratedCode::find(Address address, const CodeIndex::Moment& moment, const Mappings& mappings) {
  if (CodeBlock* block = index_.find(address, moment)) return block;
  return is_generated(address, mappings) ? index_.find_newly_loaded(address, moment) : nullptr;
}

bool GeneratedCode::is_generated(Address address, const Mappings& mappings) {
  if (!mapping_path_) {
    const Mapping* shared = mappings.find(vm_.normal_exit);
    if (shared == nullptr) return false;
    mapping_path_ = shared->path;
  }
  const Mapping* mapping = mappings.find(address);
  return mapping != nullptr && mapping->path == mapping_path_;
}

CodeFrame ErlangStack::frame_resuming_at(Address address) const {
  CodeBlock* block = code_.find(address, moment_, walk_.target().mappings);
  if (block == nullptr) return {};
  if (block->caller(address).site != nullptr) --address;
  return {block, block->routine_at(address), address};
}

void ErlangStack::push(const CodeFrame& frame) const {
  const bool is_innermost = walk_.frames().empty();
  walk_.push(frame.site());
  walk_.frames().back().vm_frame = !is_innermost && !frame.is_function();
}

// Where the frame's return address is; under +JPperf it may be the caller's frame pointer instead.
std::optional<Address> ErlangStack::return_slot(const CodeFrame& frame, Address sp,
                                                std::optional<Address> frame_pointer) const {
  constexpr uint64_t kMaxFrameSize = 16 << 10;
  if (const auto size = frame.block->frame_size(*frame.routine, frame.address)) return sp + *size;
  const bool is_framed = code_.vm().has_frame_pointers && frame.is_function() && frame_pointer &&
                         *frame_pointer - sp < kMaxFrameSize;
  return is_framed ? frame_pointer : std::nullopt;
}

bool ErlangStack::is_return_address(Address word) const {
  if (code_.vm().stubs->contains(word)) return true;  // The root, or what tracing has put in between.
  CodeBlock* block = code_.find(word, moment_, walk_.target().mappings);
  return block != nullptr ? block->caller(word).site != nullptr
                          : code_.is_generated(word, walk_.target().mappings);
}

Step ErlangStack::push_callers(CodeFrame frame, Address sp, std::optional<Address> frame_pointer) const {
  constexpr int kMaxNestedFragments = 8;
  for (int i = 0; i < kMaxNestedFragments; ++i) {
    auto slot = return_slot(frame, sp, frame_pointer);
    if (!slot) return walk_.truncate(kBetweenFrames);
    auto word = walk_.memory().word(*slot);
    if (code_.vm().has_frame_pointers) {
      if (word && !code_.is_generated(*word, walk_.target().mappings)) word = walk_.memory().word(*slot += 8);
      if (*slot > sp) frame_pointer = walk_.memory().word(*slot - 8);
    }
    if (!word) return cut_at(*slot);

    const Role role = frame.routine->role;
    if (role == Role::raises && !is_untagged(*word) && !is_return_address(*word)) {
      walk_.push(code_.catcher());  // The stack has been cut back to its frame already.
      return scan(*slot);
    }
    if (role != Role::raises && !is_return_address(*word)) return walk_.truncate(kBetweenFrames);
    if (role == Role::function || may_collect_garbage(role) || code_.vm().stubs->contains(*word)) {
      return scan(*slot);
    }
    frame = frame_resuming_at(*word);
    if (frame.routine == nullptr) break;
    push(frame);
    sp = *slot + 8;
  }
  return walk_.truncate(kBetweenFrames);
}

void ErlangStack::push_caller(Address word) const {
  const Mappings& mappings = walk_.target().mappings;
  CodeBlock* block = code_.find(word, moment_, mappings);
  if (block == nullptr) {
    if (code_.is_generated(word, mappings)) walk_.push(code_.unknown_code());
  } else if (const CodeBlock::Caller caller = block->caller(word); caller.site != nullptr) {
    walk_.push(*caller.site);
    walk_.frames().back().vm_frame = !caller.is_function;
  }
}

Step ErlangStack::scan(Address start) const {
  const Address root = code_.vm().normal_exit;
  const Address end = process_ != nullptr && process_->heap_holds(start) ? process_->stack_end() : 0;
  std::vector<WalkedFrame>& frames = walk_.frames();
  Address latest_caller = 0;
  for (Address slot = start; frames.size() < Walk::kMaxFrames;) {
    Bytes bytes = walk_.memory().view(slot, 8);
    if (bytes.empty()) {
      const bool has_gap = slot > start && slot + kOutermostStackBytes < end;
      if (!has_gap) return cut_at(slot);
      walk_.push(code_.stack_gap());
      latest_caller = 0;
      slot = end - kOutermostStackBytes;
      continue;
    }
    for (; bytes.size() >= 8; bytes = bytes.subspan(8), slot += 8) {
      Term word = 0;
      std::memcpy(&word, bytes.data(), 8);
      if (slot == end) return walk_.truncate("Erlang stack without a root");
      if (!is_untagged(word) || word == 0) continue;
      if (word == root) return Step::ended;
      const size_t count = frames.size();
      if (word == latest_caller) {  // Body recursion.
        frames.push_back(WalkedFrame(frames.back()));
      } else if (word - slot > kPageSize) {  // Else a frame pointer.
        push_caller(word);
        if (frames.size() > count) latest_caller = word;
      }
    }
  }
  return walk_.truncate("Erlang stack too deep");
}

Step ErlangStack::cut_at(Address slot) const {
  if (process_ != nullptr) return walk_.truncate("Erlang stack not copied");
  return walk_.truncate_unreadable(slot);
}

}  // namespace hotline::beam
