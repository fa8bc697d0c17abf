#include "runtimes/beam/stack/known_names.h"

#include "process/page_cache.h"
#include "runtimes/beam/terms/names.h"
#include "runtimes/kit/task_names.h"

namespace hotline::beam {
namespace {

template <size_t Size>
struct Tuple {
  Term header;
  Term elements[Size];
};

template <size_t Size>
std::optional<Tuple<Size>> read_tuple(Term term, const Memory& memory) {
  const auto tuple = is_boxed(term) ? memory.read<Tuple<Size>>(pointer_of(term)) : std::nullopt;
  return tuple && tuple->header == tuple_header(Size) ? tuple : std::nullopt;
}

Term registered_atom(const ProcessView& process, const Memory& memory) {
  const auto registration =
      process.registration() != 0 ? memory.read<Registration>(process.registration()) : std::nullopt;
  return registration && registration->process == process.address() ? registration->name : kNil;
}

std::string registered_name(const std::string& atom) {
  const std::string kept = kit::task_of_name(atom);
  return kept == atom ? atom_name(atom) : kept;
}

}  // namespace

const Site* KnownNames::builtin(const Mfa& function) {
  const MfaKey key(function.module, function.function, function.arity);
  if (const auto found = builtins_.find(key); found != builtins_.end()) return &found->second;
  const std::string* module = vm_.atoms.text(function.module, live_);
  const std::string* name = vm_.atoms.text(function.function, live_);
  if (module == nullptr || name == nullptr) return nullptr;
  SiteFrame frame = named_frame(function_name(*module, *name, function.arity), FrameKind::builtin,
                                RuntimeKind::erlang, atom_name(*module));
  return &builtins_.try_emplace(key, std::move(frame)).first->second;
}

// Export entries are never freed.
const Site* KnownNames::builtin_of_export(Address export_entry) {
  if (const auto found = exports_.find(export_entry); found != exports_.end()) return found->second;
  const auto function = live_.read<Mfa>(export_entry + vm_.light_bif.mfa_offset);
  const Site* site = function ? builtin(*function) : nullptr;
  if (site != nullptr) exports_[export_entry] = site;
  return site;
}

const std::string* KnownNames::name_of(const Mfa& function) {
  const Site* site = builtin(function);
  return site != nullptr ? &site->frames()[0].function->name : nullptr;
}

// What proc_lib:translate_initial_call/1 gives, which a process puts in its dictionary as it starts.
std::optional<Mfa> KnownNames::find_proc_lib_call(Address address, const Memory& memory) {
  constexpr uint32_t kMaxBuckets = 64;
  constexpr int kMaxChain = 8;
  const uint32_t buckets =
      std::min(memory.read<Dictionary>(address).value_or(Dictionary{}).used_buckets, kMaxBuckets);
  for (uint32_t index = 0; index < buckets; ++index) {
    Term rest = memory.read<Term>(address + sizeof(Dictionary) + index * sizeof(Term)).value_or(kNil);
    for (int i = 0; i < kMaxChain && rest != kNil; ++i) {
      const ListCell cell = is_list(rest)
                                ? memory.read<ListCell>(pointer_of(rest)).value_or(ListCell{0, kNil})
                                : ListCell{rest, kNil};
      const auto pair = read_tuple<2>(cell.head, memory);
      const auto call = pair && vm_.atoms.is(pair->elements[0], "$initial_call", live_)
                            ? read_tuple<3>(pair->elements[1], memory)
                            : std::nullopt;
      if (call && is_small(call->elements[2]))
        return Mfa{call->elements[0], call->elements[1],
                   static_cast<uint8_t>(small_value(call->elements[2]))};
      rest = cell.tail;
    }
  }
  return std::nullopt;
}

// Unless the sample has the dictionary, it is read late. The heap moves, so that counts only if the same
// process still has the same heap afterwards.
std::optional<Mfa> KnownNames::read_proc_lib_call(const ProcessView& sampled,
                                                  const SnapshotMemory& snapshot) {
  constexpr int kAttempts = 4;
  Address dictionary = sampled.dictionary();
  if (const auto call = find_proc_lib_call(dictionary, snapshot)) return call;
  std::vector<uint8_t> bytes(vm_.process.size());
  Address heap = sampled.stack_end();
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto call = find_proc_lib_call(dictionary, PageCache(live_));
    const ProcessView now({sampled.address(), bytes}, vm_.process);
    if (!live_.read_into(sampled.address(), bytes) || now.pid() != sampled.pid()) break;
    const bool held_still = now.dictionary() == dictionary && now.stack_end() == heap;
    if (held_still && call) return call;
    if (held_still && !now.is_collecting_garbage()) break;
    dictionary = now.dictionary();
    heap = now.stack_end();
  }
  return std::nullopt;
}

std::string KnownNames::task_name(const ProcessView& process, Term registered,
                                  const SnapshotMemory& snapshot) {
  if (const std::string* name = vm_.atoms.text(registered, live_)) return registered_name(*name);
  const std::string* call = name_of(process.initial_call());
  if (call != nullptr && call->starts_with("proc_lib:init_p/")) {
    const auto translated = read_proc_lib_call(process, snapshot);
    call = translated ? name_of(*translated) : nullptr;
  }
  return call != nullptr ? *call : std::string(kUnknownTask);
}

std::string KnownNames::task_now(const ProcessView& process) {
  return task_name(process, registered_atom(process, live_), SnapshotMemory({}));
}

const KnownNames::Task& KnownNames::task(const ProcessView& process, const SnapshotMemory& snapshot) {
  constexpr size_t kMaxTasks = 1 << 17;
  const std::pair identity(process.pid(), registered_atom(process, snapshot));
  const Task* known = tasks_.find(process.address(), identity);
  // One that was first seen as it started had no initial call yet.
  if (known != nullptr &&
      (known->name != kUnknownTask || !find_proc_lib_call(process.dictionary(), snapshot)))
    return *known;
  tasks_.trim(kMaxTasks);

  Task task{task_name(process, identity.second, snapshot),
            pid_name(process.pid(), vm_.release, vm_.process_table_size)};
  missed_a_dictionary_ |= task.name == kUnknownTask;
  return tasks_.keep(process.address(), identity, std::move(task)).value;
}

}  // namespace hotline::beam
