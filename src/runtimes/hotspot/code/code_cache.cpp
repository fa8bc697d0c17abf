#include "runtimes/hotspot/code/code_cache.h"

#include "runtimes/hotspot/vm/x86_64.h"

namespace hotline::hotspot {

// Gives the next.
CodeCache::Blobs::iterator CodeCache::drop(Blobs::iterator blob) {
  blob->second->is_dropped = true;
  dropped_.push_back(std::move(blob->second));
  return blobs_.erase(blob);
}

Blob* CodeCache::add_blob(BlobHeader header) {
  auto each = blobs_.upper_bound(header.address);
  while (each != blobs_.end() && each->second->header.address < header.code.end) each = drop(each);
  ++learned_;
  const Address end = header.code.end;
  return (blobs_[end] = std::make_unique<Blob>(std::move(header), clock_.grant())).get();
}

Blob* CodeCache::find_blob(Address pc) {
  const auto next = blobs_.upper_bound(pc);
  Blob* known = next != blobs_.end() && next->second->header.code.contains(pc) ? next->second.get() : nullptr;
  if (known && !clock_.needs_check(known->lease)) return known;
  std::optional<BlobHeader> header = heaps_.blob_at(pc);
  if (!header) return nullptr;
  if (!known || known->header != *header) return add_blob(std::move(*header));
  clock_.renew(known->lease);
  return known;
}

// It may have been freed while it was copied, and the copy then be anything.
void CodeCache::copy_method(Blob& blob) const {
  CompiledMethod copy(vm_, blob.header);
  const auto id = vm_.live.read<int32_t>(blob.header.address + vm_.layout.blob.compile_id.offset);
  require(id == blob.header.compile_id);
  blob.compiled = std::move(copy);
}

CodeAddress* CodeCache::read_spot(Address pc, bool interrupted) {
  try {
    Blob* blob = find_blob(interrupted ? pc : pc - 1);
    if (!blob || !clock_.was_there_at_sample(blob->lease)) return nullptr;
    const BlobKind kind = blob->header.kind;
    if (kind == BlobKind::interpreter || blob->header.has_method()) interpreter_.read_once(vm_);
    if (blob->header.has_method() && !blob->compiled) copy_method(*blob);
    CodeAddress& spot = spots_[key(pc, interrupted)];
    if (spot.blob != blob) {
      spot = {.blob = blob,
              .codelet = kind == BlobKind::interpreter ? interpreter_.codelet_at(pc) : nullptr,
              .is_call_site = !interrupted && blob->compiled && blob->compiled->has_record_at(pc)};
      spot.is_return_barrier =
          !interrupted && kind == BlobKind::stub && vm_.layout.thread.mounted && stack_switch_at(pc, 1);
    }
    return &spot;
  } catch (const BadStructure&) {
    return nullptr;
  }
}

template <typename Use>
auto CodeCache::with_code(const Blob& blob, const Use& use) const {
  if (!blob.compiled) return use(vm_.memory);
  const MemoryPiece copy{blob.header.code.start, blob.compiled->code()};
  return use(SnapshotMemory({&copy, 1}));
}

std::shared_ptr<const Path> CodeCache::path_from(CodeAddress& spot, Address pc) {
  using enum Path::End;
  if (spot.path) return spot.path;
  Blob& blob = *spot.blob;
  return spot.path = std::make_shared<Path>(with_code(blob, [&](const Memory& code) {
           switch (blob.header.kind) {
             case BlobKind::interpreter:
               return blob.paths.find(code, pc, {.ends = {memory_jump, leaves_frame, register_jump}});
             case BlobKind::compiled:
               return blob.paths.find(code, pc,
                                      {.ends = {call_site, returns}, .is_call_site = [&](Address next) {
                                         return blob.compiled->has_record_at(next);
                                       }});
             default:
               return blob.paths.find(code, pc, {.ends = {returns}});
           }
         }));
}

std::optional<int32_t> CodeCache::stack_switch_at(Address pc, int instructions) const {
  for (; instructions > 0; --instructions) {
    const auto bytes = vm_.memory.read<std::array<uint8_t, kLongestInstruction>>(pc);
    if (!bytes) break;
    const MachineInstruction each = decode_instruction(*bytes);
    if (each.effect.kind == Effect::Kind::load && each.effect.to == kStackPointer &&
        each.effect.from == kThreadRegister)
      return each.effect.number;
    pc += each.length;
  }
  return std::nullopt;
}

bool CodeCache::follows_call(Address pc) {
  const CodeAddress* spot = find(pc, false);
  if (spot == nullptr) return false;
  const BlobHeader& header = spot->blob->header;
  if (spot->is_call_site || (spot->codelet != nullptr && spot->codelet->is_returned_to) ||
      std::ranges::find(header.deopt_handlers, pc) != header.deopt_handlers.end()) {
    return true;
  }
  return with_code(*spot->blob, [&](const Memory& code) {
    const auto before = code.read<std::array<uint8_t, kLongestCall>>(pc - kLongestCall);
    return before && call_at_end(*before);
  });
}

void CodeCache::drop_abandoned() {
  for (auto each = blobs_.begin(); each != blobs_.end();) {
    each = clock_.is_abandoned(each->second->lease) ? drop(each) : std::next(each);
  }
  if (dropped_.empty()) return;
  std::ranges::fill(calls_, KnownCall{});
  absl::erase_if(spots_, [](const auto& each) { return each.second.blob->is_dropped; });
  dropped_.clear();
}

}  // namespace hotline::hotspot
