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

// ProcDict, in erl_process_dict.h, at its smallest. A bucket is a pair, or a list of pairs.
struct Dictionary {
  uint32_t size_mask;
  uint32_t used_buckets;
  uint32_t capacity;
  uint32_t split_position;
  uint64_t count;
};

// Calls `visit` with each {Key, Value} until it returns true.
template <typename Visit>
void search_dictionary(Address address, const Memory& memory, Visit visit) {
  constexpr uint32_t kMaxBuckets = 64;
  constexpr int kMaxChain = 8;
  const auto dictionary = memory.read<Dictionary>(address);
  std::vector<Term> buckets(dictionary ? std::min(dictionary->used_buckets, kMaxBuckets) : 0);
  const std::span<uint8_t> bytes(reinterpret_cast<uint8_t*>(buckets.data()), buckets.size() * 8);
  if (!memory.read_into(address + sizeof(Dictionary), bytes)) return;
  for (Term bucket : buckets) {
    for (int i = 0; i < kMaxChain && bucket != kNil; ++i) {
      const ListCell cell = is_list(bucket)
                                ? memory.read<ListCell>(pointer_of(bucket)).value_or(ListCell{0, kNil})
                                : ListCell{bucket, kNil};
      if (const auto pair = read_tuple<2>(cell.head, memory); pair && visit(*pair)) return;
      bucket = cell.tail;
    }
  }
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

// What proc_lib:translate_initial_call/1 gives. It is set as the process starts, but the heap moves,
// so it counts only if the same process still has the same heap afterwards.
std::optional<Mfa> KnownNames::read_proc_lib_call(const ProcessView& sampled) {
  constexpr int kAttempts = 4;
  std::vector<uint8_t> bytes(vm_.process.size());
  Address dictionary = sampled.dictionary();
  Address heap = sampled.stack_end();
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const PageCache pages(live_);
    std::optional<Tuple<3>> call;
    search_dictionary(dictionary, pages, [&](const Tuple<2>& pair) {
      if (!vm_.atoms.is(pair.elements[0], "$initial_call", live_)) return false;
      call = read_tuple<3>(pair.elements[1], pages);
      return true;
    });
    const ProcessView now({sampled.address(), bytes}, vm_.process);
    if (!live_.read_into(sampled.address(), bytes) || now.pid() != sampled.pid()) break;
    const bool held_still = now.dictionary() == dictionary && now.stack_end() == heap;
    if (held_still && call && is_small(call->elements[2])) {
      return Mfa{call->elements[0], call->elements[1], static_cast<uint8_t>(small_value(call->elements[2]))};
    }
    if (held_still && !now.is_collecting_garbage()) break;
    dictionary = now.dictionary();
    heap = now.stack_end();
  }
  return std::nullopt;
}

std::string KnownNames::initial_call_of(const ProcessView& process) {
  const std::string* call = name_of(process.initial_call());
  if (call != nullptr && call->starts_with("proc_lib:init_p/")) {
    const auto translated = read_proc_lib_call(process);
    if (const std::string* name = translated ? name_of(*translated) : nullptr) call = name;
  }
  return call != nullptr ? *call : "[unknown: Erlang process]";
}

const KnownNames::Task& KnownNames::task(const ProcessView& process, const SnapshotMemory& snapshot) {
  constexpr size_t kMaxTasks = 1 << 17;
  const auto registration = snapshot.read<Registration>(process.registration());
  const bool is_registered = registration && registration->process == process.address();
  const std::pair identity(process.pid(), is_registered ? registration->name : kNil);
  if (const Task* known = tasks_.find(process.address(), identity)) return *known;
  tasks_.trim(kMaxTasks);

  const std::string* name = vm_.atoms.text(identity.second, live_);
  Task task{name != nullptr ? registered_name(*name) : initial_call_of(process),
            pid_name(process.pid(), vm_.release, vm_.process_table_size)};
  return tasks_.keep(process.address(), identity, std::move(task)).value;
}

}  // namespace hotline::beam
