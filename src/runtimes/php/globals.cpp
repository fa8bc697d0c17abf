#include "runtimes/php/globals.h"

namespace hotline::php {
namespace {

constexpr kit::FieldOf<Address> kThreadId = 16;  // Of tsrm_tls_entry.

// A program that links libphp and uses one of its variables, as FrankenPHP does, has that variable moved into
// itself, by a copy relocation.
Address find_variable(const Target& target, const Mapping& php, std::string_view name) {
  const auto own = php.image->elf->find_export(name);
  if (!own) return 0;
  for (const Mapping& other : target.mappings.all()) {
    const bool is_program =
        other.image && other.image->elf && other.image->elf->section(".interp") != nullptr;
    if (const auto copy = is_program ? other.image->elf->find_export(name) : std::nullopt)
      return other.from_elf(copy->address);
  }
  return php.from_elf(own->address);
}

}  // namespace

Variables::Variables(const Binary& binary, const Target& target, const Mapping& php)
    : executor_globals(find_variable(
          target, php, binary.is_thread_safe() ? "executor_globals_offset" : "executor_globals")),
      sapi_globals(
          find_variable(target, php, binary.is_thread_safe() ? "sapi_globals_offset" : "sapi_globals")),
      sapi_module(find_variable(target, php, "sapi_module")),
      frameless_functions(find_variable(target, php, "zend_flf_functions")),
      frameless_handlers(find_variable(target, php, "zend_flf_handlers")) {}

std::optional<Globals> GlobalsFinder::read_offsets(const Memory& memory) const {
  const Globals offsets{memory.read<uint64_t>(variables_.executor_globals).value_or(0),
                        memory.read<uint64_t>(variables_.sapi_globals).value_or(0)};
  return offsets.executor != 0 && offsets.sapi != 0 ? std::optional(offsets) : std::nullopt;
}

// The key reads as 0 before PHP has made it, and on the command line it then turns out to be 0. So a script's
// first samples do not have to wait for the recorder.
void GlobalsFinder::look(const Target& target) {
  if (is_settled()) return;
  offsets_ = read_offsets(target.memory);
  const uint32_t key = target.memory.read<uint32_t>(bias_ + binary_.thread_key).value_or(0);
  entry_ = kit::ThreadLocal::of_key(target, key);
  if (!entry_)
    binary_.refuse(fmt::format("keeps its threads' state under pthread key {}, which is too high", key));
}

void GlobalsFinder::find_in(Recipe& recipe, const Body& then) const {
  const Address executor = variables_.executor_globals;
  const Address sapi = variables_.sapi_globals;
  if (!entry_) return then(executor, sapi);
  const Recipe::Variable entry = entry_->copy_word(recipe);
  recipe.copy(entry, kThreadId, sizeof(Address));
  recipe.when(kThreadId.load(recipe, entry), Recipe::Test::equal, recipe.thread_pointer(), [&] {
    if (offsets_) return then(recipe.add(entry, offsets_->executor), recipe.add(entry, offsets_->sapi));
    for (const Address offset : {executor, sapi}) recipe.copy(offset, 0, sizeof(Address));
    then(recipe.add(entry, recipe.load(executor, 0)), recipe.add(entry, recipe.load(sapi, 0)));
  });
}

std::optional<Globals> GlobalsFinder::find_in(const Snapshot& snapshot, const SnapshotMemory& memory) const {
  if (!snapshot.followed_recipe) return std::nullopt;
  if (!entry_) return Globals{variables_.executor_globals, variables_.sapi_globals};
  const Address thread = snapshot.thread_pointer;
  const Address entry = entry_->read(memory, thread).value_or(0);
  if (kThreadId.read(memory, entry) != thread) return std::nullopt;
  const auto offsets = offsets_ ? offsets_ : read_offsets(memory);
  if (!offsets) return std::nullopt;
  return Globals{entry + offsets->executor, entry + offsets->sapi};
}

}  // namespace hotline::php
