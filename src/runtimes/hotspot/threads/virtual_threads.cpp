#include "runtimes/hotspot/threads/virtual_threads.h"

#include "runtimes/hotspot/methods/constant_pool.h"
#include "runtimes/hotspot/vm/x86_64.h"
#include "runtimes/kit/task_names.h"

namespace hotline::hotspot {
namespace {

using Test = Recipe::Test;

constexpr std::string_view kContinuation = "jdk/internal/vm/Continuation";
constexpr std::string_view kChunk = "jdk/internal/vm/StackChunk";
constexpr JavaField kRunning{"java/lang/Thread", "cont"};
constexpr JavaField kThreadId{"java/lang/Thread", "tid"};
constexpr JavaField kThreadName{"java/lang/Thread", "name"};
constexpr JavaField kTail{kContinuation, "tail"};
constexpr JavaField kParent{kChunk, "parent"};
// In words. Some releases have the size of the outermost frame's arguments in place of the bottom.
constexpr JavaField kChunkSize{kChunk, "size"};
constexpr JavaField kChunkSp{kChunk, "sp"};
constexpr JavaField kChunkBottom{kChunk, "bottom"};
constexpr JavaField kChunkArguments{kChunk, "argsize"};

constexpr uint32_t kMostChunks = 64;
constexpr int32_t kWordBytes = sizeof(Address);

}  // namespace

// As JavaObjects does it.
void VirtualThreads::uncolour(Recipe& recipe, Recipe::Variable reference) const {
  if (!settings_.uses_zgc) return;
  recipe.when(reference, Test::below, UINT16_MAX, [&] { recipe.assign(reference, 0); });
  for (uint32_t bit = 12; bit < 16; ++bit) {
    recipe.when(uint64_t{1} << 47, Test::below, reference, [&] {
      recipe.when(recipe.bits(reference, 1, bit), Test::equal, 1,
                  [&] { recipe.assign(reference, recipe.bits(reference, UINT64_MAX, bit + 1)); });
    });
  }
}

// Copies the object as far as the field, and gives what that refers to.
Recipe::Variable VirtualThreads::copy_reference(Recipe& recipe, Recipe::Value object,
                                                const JavaField& field) {
  const uint32_t offset = objects_.offset_of(field);
  const uint32_t size = settings_.compressed_oops ? 4 : 8;
  recipe.copy(object, 0, offset + size);
  const Recipe::Variable reference = recipe.load(object, offset, size);
  if (settings_.compressed_oops) {
    const ObjectLayout& layout = vm_.layout.object;
    recipe.when(reference, Test::different, 0, [&] {
      recipe.assign(reference,
                    recipe.add(vm_.variable(layout.base), reference, 1 << (vm_.variable(layout.shift) & 7)));
    });
  }
  uncolour(recipe, reference);
  return reference;
}

Recipe::Variable VirtualThreads::copy_referent(Recipe& recipe, Recipe::Value java_thread,
                                               Field handle) const {
  const Recipe::Variable place = recipe.load(java_thread, handle.offset);
  recipe.copy(place, 0, sizeof(Address));
  const Recipe::Variable referent = recipe.load(place, 0);
  uncolour(recipe, referent);
  return referent;
}

Recipe VirtualThreads::make_recipe() {
  constexpr uint32_t kStringBytes = 32;
  constexpr uint32_t kNameBytes = 256;
  const ThreadLayout& layout = vm_.layout.thread;
  const uint32_t header_size = objects_.instance_size(kChunk);
  Recipe recipe;
  // A new carrier has no value yet, but its Java code has the thread in a register.
  const Recipe::Variable thread = recipe.thread_value(0);
  recipe.when(thread, Test::equal, 0, [&] { recipe.assign(thread, recipe.from_register(kThreadRegister)); });
  const Recipe::Variable running =
      copy_reference(recipe, copy_referent(recipe, thread, layout.object), kRunning);
  recipe.when(running, Test::different, 0, [&] {
    recipe.copy(thread, 0, layout.size);
    const Recipe::Variable mounted = copy_referent(recipe, thread, layout.mounted);
    recipe.copy(mounted, objects_.offset_of(kThreadId), sizeof(int64_t));
    const Recipe::Variable name = copy_reference(recipe, mounted, kThreadName);
    recipe.copy(name, 0, kStringBytes);
    recipe.copy(copy_reference(recipe, name, {"java/lang/String", "value"}), 0, kNameBytes);

    const Recipe::Variable chunk = copy_reference(recipe, running, kTail);
    recipe.repeat_while(chunk, Test::different, 0, kMostChunks, [&] {
      recipe.copy(chunk, 0, header_size);
      const auto place = [&](const JavaField& words, int64_t more) {
        return recipe.add(recipe.add(chunk, header_size + more),
                          recipe.load(chunk, objects_.offset_of(words), 4), kWordBytes);
      };
      const Recipe::Variable sp = place(kChunkSp, -2 * kWordBytes);
      recipe.copy_block(sp, place(kChunkSize, 0), RECIPE_MAX_BYTES);
      recipe.assign(chunk, copy_reference(recipe, chunk, kParent));
    });
  });
  chunk_header_size_ = header_size;
  return recipe;
}

void VirtualThreads::begin(Walk& walk, Address java_thread) {
  constexpr int kMostAttempts = 10;
  carrier_ = 0;
  if (java_thread == 0) return;
  try {
    if (chunk_header_size_ == 0 && attempts_++ < kMostAttempts) host_.set_recipe(make_recipe());
    if (chunk_header_size_ == 0 || walk.memory().view(java_thread, vm_.layout.thread.size).empty()) return;
    carrier_ = java_thread;
    objects_.read_from(walk.memory());
    name_task(walk);
  } catch (const BadStructure&) {
    // The collector was in the way. The sample has no task.
  }
}

void VirtualThreads::name_task(Walk& walk) {
  const ThreadLayout& layout = vm_.layout.thread;
  const Address mounted = objects_.referent(carrier_, layout.mounted, true);
  if (mounted == objects_.referent(carrier_, layout.object, true)) return;
  const std::string name = objects_.text_of(objects_.reference(mounted, kThreadName));
  walk.set_task(name.empty() ? fmt::format("VirtualThread[#{}]", objects_.value<int64_t>(mounted, kThreadId))
                             : kit::task_of_name(name));
}

// share/oops/stackChunkOop.inline.hpp
std::optional<VirtualThreads::Chunks> VirtualThreads::chunks() {
  Chunks chunks;
  try {
    const Address carrier = objects_.referent(carrier_, vm_.layout.thread.object, true);
    Address chunk = objects_.reference(objects_.reference(carrier, kRunning), kTail);
    for (; chunk != 0; chunk = objects_.reference(chunk, kParent)) {
      require(chunks.size() < kMostChunks);
      const auto words = [&](const JavaField& field) { return objects_.value<uint32_t>(chunk, field); };
      const uint64_t bottom = objects_.find(chunk, kChunkBottom) ? words(kChunkBottom)
                                                                 : words(kChunkSize) - words(kChunkArguments);
      const Address first = chunk + chunk_header_size_;
      chunks.push_back({first + uint64_t{words(kChunkSp)} * kWordBytes, first + bottom * kWordBytes});
    }
    return chunks;
  } catch (const BadStructure&) {
    return std::nullopt;
  }
}

Address VirtualThreads::intrinsic(std::string_view name) const {
  const Layout& layout = vm_.layout;
  const Address klass = objects_.boot_class(kContinuation);
  ConstantPool pool(vm_, vm_.memory.get(klass, layout.klass.constants));
  for (const Address method : vm_.memory.array<Address>(vm_.memory.get(klass, layout.klass.methods))) {
    const Address const_method = vm_.memory.get(method, layout.method.const_method);
    if (pool.utf8(vm_.memory.get(const_method, layout.method.name_index)) == name)
      return vm_.memory.get(method, layout.method.code);
  }
  throw BadStructure();
}

}  // namespace hotline::hotspot
