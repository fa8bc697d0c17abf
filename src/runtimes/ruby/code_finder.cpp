#include "runtimes/ruby/code_finder.h"

namespace hotline::ruby {
namespace {

constexpr size_t kMostEntries = 1 << 17;
constexpr std::string_view kModuleOfCFunctions = "[Ruby C function]";

uint64_t flags_of(const Code& code) { return code.header.flags; }
uint64_t flags_of(const Method& method) { return method.entry.flags; }

// A module's method gets an entry for each class as it is first called. Parent and child may both do that
// after a fork, at one address, and nothing in a C function's frame would tell the two apart.
bool is_made_on_use(const Code& /*code*/) { return false; }
bool is_made_on_use(const Method& method) {
  return method.site && method.entry.defined_class != method.entry.owner;
}

bool is_same(const Code& one, const Code& other) {
  return one.body == other.body && one.header.start.instructions == other.header.start.instructions;
}
bool is_same(const Method& one, const Method& other) {
  return one.definition.serial == other.definition.serial && one.qualifier == other.qualifier;
}

// Zeros if it is none.
CodeObject code_object(const Memory& memory, Address address) {
  const auto object = memory.read<CodeObject>(address);
  return object && type_of(object->flags) == Type::code ? *object : CodeObject{};
}

}  // namespace

CodeFinder::CodeFinder(RuntimeHost& host, const Vm& vm, Shared& shared)
    : host_(host),
      vm_(vm),
      functions_(shared.functions),
      kin_(host.target().memory, shared, vm.bias),
      memory_(kin_),
      own_memory_(host.target().memory),
      objects_(memory_, vm.layout(), vm.heap.vm, vm.symbols),
      edition_(functions_.edition()) {}

void CodeFinder::begin(Nanoseconds time, const HeapState& heap) {
  // Until its marking has ended, a major collection has changed nothing.
  const uint64_t majors = heap.is_marking && heap.markings == heap_.markings ? heap_.majors : heap.majors;
  heap_ = heap;
  heap_.majors = majors;
  // The samples of one batch can share pages, which were all read after them.
  if (time >= pages_read_after_) {
    memory_.forget();
    own_memory_.forget();
    pages_read_after_ = host_.now();
  }
  functions_.trim();
  const bool is_outdated = std::exchange(edition_, functions_.edition()) != edition_;
  if (is_outdated) places_.clear();
  codes_.trim(is_outdated ? 0 : kMostEntries);
  methods_.trim(kMostEntries);
  entries_.trim(kMostEntries / 16);
}

// `is_likely` judges a reading that is not sure. It is told whether the thing was at that address before the
// sample too.
template <typename Thing, typename Fits, typename Read, typename IsLikely>
Thing* CodeFinder::find(kit::AddressCache<Thing, Proof>& cache, Address address, const Fits& fits,
                        const Read& read, const IsLikely& is_likely) {
  auto* known = cache.unproven(address);
  const bool known_fits = known != nullptr && fits(known->value);
  if (known_fits && known->proof.count == (known->proof.is_old ? heap_.majors : heap_.markings)) [[likely]]
    return &known->value;

  // Each major collection would otherwise have everything read again.
  if (known_fits && known->proof.count != kNever && known->proof.compactions == heap_.compactions &&
      !is_suspicious() && objects_.is_old(flags_of(known->value)) && is_likely(known->value, false) &&
      is_still_at(address, known->value)) {
    known->proof.is_old = !heap_.is_marking;
    known->proof.count = heap_.is_marking ? heap_.markings : heap_.majors;
    return &known->value;
  }

  std::optional<Thing> thing = attempt([&] { return read(known != nullptr ? &known->value : nullptr); });
  const std::optional<HeapState> now = vm_.heap.read(host_.target().memory);
  // The process is gone, so this is its elder's.
  if (!now && thing && fits(*thing) && (!is_made_on_use(*thing) || objects_.is_old(flags_of(*thing))) &&
      is_likely(*thing, false)) {
    return &cache.keep(address, {.count = heap_.markings, .read_at = kNever}, std::move(*thing)).value;
  }
  if (!now || !thing || !fits(*thing)) {
    // What a stack holds has not been replaced while it is being moved, or as the process ends.
    const bool is_out_of_reach = (heap_.is_compacting || !now) && known_fits && known->proof.count != kNever;
    return is_out_of_reach && is_likely(known->value, true) ? &known->value : nullptr;
  }
  const bool is_known = known != nullptr && is_same(known->value, *thing);
  const bool was_there_before = is_known && known->proof.read_at <= heap_.markings;
  const bool is_old = objects_.is_old(flags_of(*thing));
  if (!is_known && !is_old) host_.hurry();
  const bool stays = is_old && !heap_.is_marking && now->majors == heap_.majors;
  // A stack outlives the marking that has stopped it. And whatever took an object's place would have been
  // made after one marking, and become old in a second.
  const uint64_t harmless_markings = stays || (heap_.is_marking && heap_.is_collecting) ? 1 : 0;
  const bool is_taken =
      now->markings - heap_.markings <= harmless_markings || is_likely(*thing, was_there_before);
  const Proof proof{.is_old = stays,
                    .count = !is_taken ? kNever
                             : stays   ? heap_.majors
                                       : heap_.markings,
                    .read_at = was_there_before ? known->proof.read_at : now->markings,
                    .compactions = heap_.compactions};
  Thing& kept = cache.keep(address, proof, std::move(*thing)).value;
  return is_taken ? &kept : nullptr;
}

Code* CodeFinder::code(Address address, Address pc, bool is_method) {
  Code* found = find(
      codes_, address, [&](const Code& code) { return pc == 0 || code.holds(pc); },
      [&](const Code* earlier) { return read_code(address, earlier); },
      [&](const Code& code, bool was_there_before) {
        const bool is_old = objects_.is_old(code.header.flags);
        if (places_[code.body.get()].comes_and_goes) return false;
        return (was_there_before && is_old) || (!is_suspicious() && (!code.body->is_evaluated || is_old));
      });
  if (found != nullptr) return found;
  // The code of a file or a class runs once, and then dies in any program.
  const auto* doubted = codes_.unproven(address);
  if (is_method && (doubted == nullptr || doubted->proof.count != kNever)) suspect();
  host_.hurry();
  return nullptr;
}

bool CodeFinder::is_still_at(Address address, const Code& code) const {
  const CodeObject object = code_object(own_memory_, address);
  return object.body == code.header.body && objects_.is_old(object.flags);
}

bool CodeFinder::is_still_at(Address address, const Method& method) const {
  return own_memory_.read<MethodEntry>(address) == method.entry;
}

Code CodeFinder::read_code(Address address, const Code* earlier) {
  Code code{read_code_header(objects_, vm_, address)};
  code.body = read_body(objects_, vm_, code.header, functions_);
  code.is_in_method =
      read_code_header(objects_, vm_, code.header.outermost).start.kind == BodyStart::Kind::method;
  if (earlier != nullptr && earlier->body != code.body && earlier->holds(code.header.start.instructions)) {
    places_[earlier->body.get()].comes_and_goes = true;
    places_[code.body.get()].comes_and_goes = true;
  }
  // Copies that live side by side, as class_eval makes them, are no sign of that.
  Place& place = places_[code.body.get()];
  place.comes_and_goes |= place.body != 0 && place.body != code.header.body &&
                          code_object(host_.target().memory, place.code).body != place.body;
  place = {address, code.header.body, place.comes_and_goes};
  if (place.comes_and_goes && !objects_.is_old(code.header.flags)) suspect();
  return code;
}

Method CodeFinder::read_method(Address address) {
  const auto entry = memory_.value<MethodEntry>(address);
  kit::require(type_of(entry.flags) == Type::method_entry);
  const auto definition = memory_.value<MethodDefinition>(entry.definition);
  Method method{.reading = ++readings_,
                .address = address,
                .entry = entry,
                .definition = definition,
                .qualifier = objects_.qualifier(entry.owner)};
  if (definition.kind() == MethodDefinition::Kind::code) {
    constexpr uint64_t kPushedByEval = 1 << 17;  // eval_intern.h
    method.is_defined_in_block = (memory_.read<uint64_t>(definition.scope).value_or(0) & kPushedByEval) != 0;
    return method;
  }
  method.name = objects_.name(definition.name);
  method.takes_lock = method.name.ends_with("synchronize");
  method.site.emplace(named_frame(method.qualifier + method.name, FrameKind::builtin, kRuby,
                                  std::string(kModuleOfCFunctions)));
  const Mapping* mapping = host_.target().mappings.find(definition.body);
  if (mapping != nullptr && mapping->image && mapping->image->elf) {
    method.native = function_around(*mapping->image->elf, definition.body - mapping->bias);
    method.native.start += mapping->bias;
  }
  return method;
}

// These last for one call of a method, so they are not worth a proof: the entry must fit its frame anyway.
template <typename Resolve>
Address CodeFinder::entry_behind(Address holder, const Resolve& resolve) {
  if (const Address* known = entries_.find(holder, heap_.markings)) return *known;
  return entries_.keep(holder, heap_.markings, attempt(resolve).value_or(0)).value;
}

template <typename Fits, typename IsLikely>
Method* CodeFinder::method(Value holder, const Fits& fits, const IsLikely& is_likely) {
  const auto at = [&](Address entry) {
    const auto read = [&](const Method* /*earlier*/) { return read_method(entry); };
    return entry == 0 ? nullptr : find(methods_, entry, fits, read, is_likely);
  };
  const bool was_entry = methods_.unproven(holder) != nullptr;
  if (Method* found = was_entry ? at(holder) : nullptr) return found;
  const Address entry = entry_behind(holder, [&] {
    // vm_svar, in internal/imemo.h. Its page would hold nothing else of use.
    const auto [flags, held] = kin_.read<std::array<uint64_t, 2>>(holder).value_or(std::array<uint64_t, 2>{});
    return type_of(flags) == Type::method_entry        ? holder
           : type_of(flags) == Type::special_variables ? held
                                                       : 0;
  });
  return was_entry && entry == holder ? nullptr : at(entry);
}

const Method* CodeFinder::named_method(Value holder, bool is_block) {
  return method(
      holder,
      [&](const Method& each) {
        return each.site && (each.definition.kind() == MethodDefinition::Kind::block) == is_block;
      },
      [&](const Method& each, bool was_there_before) {
        return was_there_before || objects_.is_old(each.entry.flags) || !is_suspicious();
      });
}

// An entry for the frame's own code can be the wrong one only if that code serves several classes.
const Method* CodeFinder::method_of(Code& code, Value holder) {
  const auto fits = [&](const Method& each) {
    return each.definition.kind() == MethodDefinition::Kind::code &&
           each.definition.body == code.header.outermost;
  };
  Body& body = *code.body;
  const auto is_shared_by = [&](const Method& each) {
    if (!body.qualifier) body.qualifier = each.qualifier;
    return body.is_shared |= each.qualifier != *body.qualifier;
  };
  // A block may make a class each time that it runs, and a later one may be old by the time that we read it.
  const auto is_only_one = [&](const Method& each) {
    return !is_shared_by(each) && !each.is_defined_in_block;
  };
  const auto is_likely = [&](const Method& each, bool was_there_before) {
    return was_there_before || is_only_one(each);
  };
  const Method* found = method(holder, fits, is_likely);
  // Special variables and environments die young, and so may a class.
  if (found == nullptr) {
    const Method* latest = method(code.method_entry, fits, is_likely);
    return latest != nullptr && is_only_one(*latest) ? latest : nullptr;
  }
  code.method_entry = found->address;
  if (found->reading != code.method_reading) is_shared_by(*found);
  return found;
}

const Method* CodeFinder::method_beyond(Code& code, Address environment) {
  const Value holder = entry_behind(environment, [&] {
    constexpr int kDeepestBlock = 64;
    auto outer = memory_.value<Environment>(environment + Environment::kStart);
    for (int depth = 0; !outer.is_outermost() && depth < kDeepestBlock; ++depth)
      outer = memory_.value<Environment>(outer.outer() + Environment::kStart);
    return outer.holder;
  });
  return method_of(code, holder);
}

}  // namespace hotline::ruby
