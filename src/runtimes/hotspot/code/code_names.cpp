#include "runtimes/hotspot/code/code_names.h"

namespace hotline::hotspot {
namespace {

SiteFrame stub_frame(std::string name) {
  return named_frame(std::move(name), FrameKind::stub, RuntimeKind::java, "(JVM stubs)");
}

std::string codelet_name(const Codelet& codelet) { return "Interpreter: " + codelet.name; }

// Slow paths, such as a collector's barriers, lie after the method's body and have no records. They
// belong to the code that they jump back to, and not to whatever follows them.
Address described_address(Blob& blob, Address pc) {
  const MemoryPiece code{blob.header.code.start, blob.compiled->code()};
  const auto target = blob.paths.first_jump(SnapshotMemory({&code, 1}), pc, blob.compiled->record_from(pc));
  return target && blob.header.code.contains(*target) && *target < pc ? *target + 1 : pc;
}

// Without DebugNonSafepoints the next record is a call or a safepoint, perhaps far away and inside a
// method that has not been entered. Keep only the methods that the record before is inside as well.
Scopes shared_scopes(const Scopes& before, Scopes after) {
  auto [left, right] = std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend());
  const bool is_in_same_method =
      left != before.rend() && right != after.rend() && left->method == right->method;
  if (is_in_same_method || (right == after.rbegin() && right != after.rend())) ++right;
  after.erase(after.begin(), right.base());
  return after;
}

}  // namespace

FrameKind CodeNames::compiler_of(const BlobHeader& blob) const {
  constexpr int kHighestLevel = 4;
  if (blob.level < kHighestLevel) return FrameKind::c1;
  return settings_.uses_jvmci_compiler ? FrameKind::jit : FrameKind::c2;
}

SiteFrames CodeNames::scope_frames(const Scopes& scopes, FrameKind kind) {
  SiteFrames frames;
  frames.reserve(scopes.size());
  for (const Scope& scope : scopes) {
    const JavaMethod* method = methods_.find(scope.method);
    if (method == nullptr) return {};
    frames.push_back(method->frame(scope.bytecode_index, kind));
    frames.back().inlined = frames.size() < scopes.size();
  }
  return frames;
}

// A timer interrupts once the slow instruction has finished, so time belongs to the instruction that
// ends at the sampled address: as for a return address, that is the first record at or after it.
SiteFrames CodeNames::method_frames(const CodeAddress& spot, Address pc) {
  const CompiledMethod& compiled = *spot.blob->compiled;
  const FrameKind kind = compiler_of(spot.blob->header);
  const bool is_exact = compiled.has_all_positions() || compiled.has_record_at(pc);
  const Scopes scopes = is_exact ? compiled.scopes_from(described_address(*spot.blob, pc))
                                 : shared_scopes(compiled.scopes_before(pc), compiled.scopes_from(pc));
  if (scopes.empty()) {
    const JavaMethod* method = methods_.find(compiled.method());
    return method == nullptr ? SiteFrames{} : SiteFrames{method->bare_frame(kind)};
  }
  SiteFrames frames = scope_frames(scopes, kind);
  if (!is_exact && !frames.empty()) {
    frames.front().bytecode_index = kNoBytecodeIndex;
    frames.front().opcode.clear();
  }
  return frames;
}

// A StubCodeDesc (share/runtime/stubCodeGenerator.hpp) is in none of the tables: the next one, a group,
// a name, in JDK 8 an index, then a start and an end. Only what lies within the blob is believed.
std::vector<CodeRange> CodeNames::stubs_in(const BlobHeader& blob) const {
  constexpr int kMostStubs = 4096;
  const size_t start_word = vm_.layout.release == 8 ? 4 : 3;
  std::vector<CodeRange> stubs;
  // A stub with a frame of its own has its blob to itself.
  Address next = vm_.layout.stub_list && blob.frame_bytes == 0 ? vm_.variable(vm_.layout.stub_list) : 0;
  for (int count = 0; next != 0 && count < kMostStubs; ++count) {
    const auto words = vm_.memory.values<Address>(next, start_word + 2);
    const AddressRange range{words[start_word], words[start_word + 1]};
    if (blob.code.contains(range.start) && range.start < range.end && range.end <= blob.code.end) {
      stubs.push_back({range.start, range.end - range.start, vm_.memory.text(words[2])});
    }
    next = words[0];
  }
  return stubs;
}

const CodeRange* CodeNames::stub_at(Blob& blob, Address pc) const {
  if (blob.header.kind != BlobKind::stub) return nullptr;
  try {
    if (!blob.stubs) blob.stubs = stubs_in(blob.header);
  } catch (const BadStructure&) {
    return nullptr;
  }
  const auto found =
      std::ranges::find_if(*blob.stubs, [&](const CodeRange& each) { return pc - each.start < each.size; });
  return found == blob.stubs->end() ? nullptr : &*found;
}

SiteFrames CodeNames::frames_at(const CodeAddress& spot, Address pc) {
  if (spot.codelet != nullptr) return {stub_frame(codelet_name(*spot.codelet))};
  if (!spot.blob->header.has_method()) {
    const CodeRange* stub = stub_at(*spot.blob, pc);
    return {stub_frame(stub != nullptr ? stub->name : spot.blob->header.name)};
  }
  try {
    return method_frames(spot, pc);
  } catch (const BadStructure&) {
    return {};
  }
}

std::vector<CodeRange> CodeNames::code_map(const CodeHeaps& heaps) {
  std::vector<CodeRange> map;
  heaps.for_each_blob([&](const BlobHeader& blob) {
    std::vector<CodeRange> parts;
    std::string name = blob.name;
    if (blob.has_method()) {
      const JavaMethod* method = methods_.find(vm_.memory.get(blob.address, vm_.layout.blob.method));
      require(method != nullptr);
      name = method->facts().name;
    } else if (blob.kind == BlobKind::interpreter) {
      for (const Codelet& each : interpreter_.codelets()) {
        parts.push_back({each.start, each.end - each.start, codelet_name(each)});
      }
    } else if (blob.kind == BlobKind::stub) {
      parts = stubs_in(blob);
    }
    if (parts.empty()) parts.push_back({blob.code.start, blob.code.end - blob.code.start, name});
    map.insert(map.end(), parts.begin(), parts.end());
  });
  std::ranges::sort(map, {}, &CodeRange::start);
  return map;
}

}  // namespace hotline::hotspot
