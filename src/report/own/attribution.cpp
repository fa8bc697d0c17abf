#include "report/own/attribution.h"

#include <absl/container/flat_hash_map.h>
#include <re2/set.h>

#include <algorithm>

#include "base/error.h"
#include "profile/labels.h"

namespace hotline {
namespace {

// A thread's function, its loop and its queue's method.
constexpr uint8_t kDeepestOuterLoop = 3;
constexpr size_t kMostActivities = 256;

// The roles of names, by one field of all the runtimes' rules.
class Roles {
 public:
  Roles(const Profile& profile, std::vector<RoleRule> RuntimeRules::*field)
      : patterns_(RE2::Latin1, RE2::ANCHOR_START) {
    for (const RuntimeRules& rules : all_rules()) {
      // Compiling the patterns is much of a small report's time.
      const bool is_absent =
          rules.runtime > RuntimeKind::kernel &&
          std::ranges::find(profile.functions, rules.runtime, &Function::runtime) == profile.functions.end();
      if (is_absent) continue;
      for (const RoleRule& rule : rules.*field) {
        if (rule.role >= Role::idle && !profile.header.wall) continue;
        if (patterns_.Add(std::string(rule.name), nullptr) < 0)
          fail("the rule '{}' is no regular expression", rule.name);
        roles_.push_back(rule.role);
      }
    }
    if (!roles_.empty()) patterns_.Compile();
  }

  Role of(const std::string& name) {
    return !roles_.empty() && patterns_.Match(name, &found_) ? roles_[std::ranges::min(found_)] : Role::none;
  }

 private:
  RE2::Set patterns_;
  std::vector<Role> roles_;
  std::vector<int> found_;
};

WaitKind wait_kind_of(Role role) {
  switch (role) {
    case Role::condition:
    case Role::lock:
      return WaitKind::lock;
    case Role::sleep:
      return WaitKind::sleep;
    case Role::socket:
      return WaitKind::socket;
    case Role::pipe:
      return WaitKind::pipe;
    case Role::disk:
      return WaitKind::disk;
    case Role::child:
      return WaitKind::child;
    default:
      return WaitKind::other;
  }
}

}  // namespace

void Attribution::Path::append(const Path& callee) {
  if (callee.line != 0) line = callee.line;
  if (callee.line != 0 || callee.telling > telling) {
    via = callee.via;
    telling = callee.telling;
  }
  if (callee.line != 0 || wait == Role::none) wait = callee.wait;
  if (callee.resumes || callee.activity != kApplication) activity = callee.activity;
  if (callee.span != kApplication) span = callee.span;
  depth = std::min(depth + callee.depth, int{UINT8_MAX});
  resumes |= callee.resumes;
  is_cut |= callee.is_cut;
  in_vm_code |= callee.in_vm_code;
  lacks_cpu |= callee.lacks_cpu;
}

Attribution::Attribution(const Selection& selection)
    : profile_(selection.profile), is_by_holders_(selection.is_by_holders), own_(selection) {
  describe_functions();
  describe_threads();
  const std::vector<Path> of_location = describe_locations();
  of_stack_.resize(profile_.stacks.size());
  for (uint32_t id = 1; id < of_stack_.size(); ++id) {
    const Stack& stack = profile_[StackId{id}];
    of_stack_[id] = of_stack_[index_of(stack.caller)];
    of_stack_[id].append(of_location[index_of(stack.location)]);
  }
}

Attribution::ActivityId Attribution::activity_named(const std::string& name) {
  const auto found = std::ranges::find(activities_, name);
  if (found != activities_.end()) return found - activities_.begin();
  if (activities_.size() == kMostActivities) return kApplication;
  activities_.push_back(name);
  return activities_.size() - 1;
}

Attribution::ActivityId Attribution::activity_of(Role role) {
  if (role == Role::collector) return activity_named("[garbage collection]");
  if (role == Role::scheduler) return activity_named("[scheduler]");
  if (role == Role::parser) return activity_named("[compiling]");
  return role == Role::compiler ? activity_named("[JIT compiler]") : kApplication;
}

void Attribution::describe_functions() {
  Roles roles(profile_, &RuntimeRules::functions);
  FunctionId kernel{};
  of_function_.resize(profile_.functions.size());
  for (uint32_t index = 1; index < of_function_.size(); ++index) {
    const FunctionId id{index};
    const Function& function = profile_[id];
    Path& path = of_function_[index];
    path.depth = own_.provenances()[id].provenance != Provenance::platform;
    path.in_vm_code = function.runtime > RuntimeKind::kernel && own_.provenances()[id].is_named;
    if (own_.contains(id)) continue;
    const Role role = roles.of(profile_[function.name]);
    path.via = id;
    path.telling = function.runtime == RuntimeKind::kernel ? Telling::kernel
                   : role == Role::glue                    ? Telling::glue
                                                           : Telling::name;
    // The kernel's functions all have one name as callees, and so share a row.
    if (function.runtime == RuntimeKind::kernel) path.via = kernel = kernel == FunctionId::none ? id : kernel;
    path.activity = activity_of(role);
    if (role >= Role::idle) path.wait = role;
  }
  for (const Location& location : profile_.locations) {
    for (const Frame& frame : location.frames) {
      Path& path = of_function_[index_of(frame.function)];
      if (frame.kind == FrameKind::stub || frame.kind == FrameKind::unknown) {
        path.telling = std::min(path.telling, Telling::glue);
      } else if (frame.kind == FrameKind::truncated) {
        path = {.is_cut = true};
      } else if (frame.kind == FrameKind::activity) {
        const std::string& name = profile_[profile_[frame.function].name];
        if (name == "[waiting for a CPU]") {
          path = {.lacks_cpu = true};
        } else if (name == "[importing]") {
          path.span = activity_named(name);
        } else {
          path.activity = name == "[scheduler asleep]"
                              ? kIdle
                              : activity_named(name.starts_with("[scheduler") ? "[scheduler]" : name);
        }
      }
    }
  }
}

void Attribution::describe_threads() {
  of_thread_.resize(profile_.threads.size());
  if (of_thread_.size() <= 2) return;
  Roles roles(profile_, &RuntimeRules::threads);
  for (uint32_t id = 1; id < of_thread_.size(); ++id) {
    of_thread_[id] = activity_of(roles.of(profile_[profile_[ThreadId{id}].name]));
  }
}

std::vector<Attribution::Path> Attribution::describe_locations() {
  absl::flat_hash_map<std::tuple<StringId, uint32_t, StringId>, RowId> by_place;
  const auto line_of = [&](const Frame& frame) {
    const Function& function = profile_[frame.function];
    const StringId file = file_of(profile_, frame);
    // Java names a file without its folder, and the package tells two of one name apart.
    const StringId scope = frame.line == 0                         ? function.name
                           : function.runtime == RuntimeKind::java ? profile_[function.module].path
                                                                   : StringId::none;
    const auto [entry, is_new] = by_place.try_emplace({file, frame.line, scope}, lines_.size());
    if (is_new) lines_.push_back({frame.function, file, frame.line});
    FunctionId& chosen = lines_[entry->second].function;
    const auto rank = [&](FunctionId id) {
      return std::pair(profile_[id].start_line - 1, profile_[profile_[id].name].size());
    };
    if (rank(frame.function) < rank(chosen)) chosen = frame.function;
    return entry->second;
  };
  std::vector<Path> paths;
  paths.reserve(profile_.locations.size());
  for (const Location& location : profile_.locations) {
    Path callees;
    for (const Frame& frame : location.frames) {
      Path path = of_function_[index_of(frame.function)];
      path.resumes = frame.kind == FrameKind::interpreted;
      if (own_.contains(frame.function)) lines_of_locations_.add(path.line = line_of(frame));
      path.append(callees);
      callees = path;
    }
    paths.push_back(callees);
    lines_of_locations_.end_location();
  }
  return paths;
}

// The system call says what a thread waited on, and the stack what for: a sleep may be a wait on a futex.
WaitKind Attribution::wait_of(const Sample& sample, const Path& path) const {
  using enum WaitKind;
  if (is_by_holders_) return sample.wait;
  if (path.lacks_cpu || sample.wait == cpu) return cpu;
  if (sample.wait == idle || sample.wait == gil || sample.wait == disk) return sample.wait;
  if (path.activity == kIdle || path.wait == Role::idle) return idle;
  const bool is_vague =
      sample.wait == unknown || sample.wait == other || sample.wait == lock || sample.wait == sleep;
  const WaitKind kind =
      (is_vague && path.wait != Role::none) || sample.wait == unknown ? wait_kind_of(path.wait) : sample.wait;
  if (path.is_cut || sample.stack == StackId::none || sample.task != StringId::none || kind == disk)
    return kind;
  if (path.wait == Role::condition && path.depth <= kDeepestOuterLoop && (path.line != 0 || own_.any()))
    return idle;
  // The VM's own threads wait for nothing but work, and so do a library's, unless they talk to somebody.
  if (path.line == 0 && path.depth == 0) return idle;
  if (path.line != 0 || path.wait == Role::lock) return kind;
  return own_.any() && kind != socket && kind != pipe ? idle : kind;
}

Attribution::Charge Attribution::of(const Sample& sample) const {
  const Path& path = of_stack_[index_of(sample.stack)];
  Charge charge{
      .line = path.line, .via = path.line == 0 ? FunctionId::none : path.via, .activity = path.activity};
  if (charge.activity == kApplication) charge.activity = path.span;
  if (charge.activity == kApplication && !path.in_vm_code && path.line == 0) {
    charge.activity = of_thread_[index_of(sample.thread)];
  }
  if (sample.state == ThreadState::running) {
    if (charge.activity == kIdle) charge.activity = kApplication;
    return charge;
  }
  charge.wait = wait_of(sample, path);
  if (charge.wait == WaitKind::idle) return {.activity = kIdle, .wait = WaitKind::idle};
  if (charge.activity == kIdle) charge.activity = kApplication;
  return charge;
}

const std::string& via_name(const Profile& profile, FunctionId via) {
  static const std::string kernel = "[kernel]";
  return profile[via].runtime == RuntimeKind::kernel ? kernel : profile[profile[via].name];
}

}  // namespace hotline
