#include "runtimes/kit/thread_local.h"

#include <gmock/gmock.h>

#include <sstream>

#include "capture/live_copier.h"
#include "capture/wire_codec.h"
#include "process/image_cache.h"
#include "process/procfs.h"
#include "support/run.h"
#include "support/scratch.h"
#include "unwind/snapshot_memory.h"

namespace hotline::kit {
namespace {

constexpr const char* kThreadLocals = "tests/kit/programs/thread_locals.c";

class ThreadLocals : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (testing::run({"sh", "-c", "command -v " + GetParam()}).status != 0)
      GTEST_SKIP() << "no " << GetParam();
  }

  void start(const testing::Arguments& command, const testing::RunOptions& options = {}) {
    child.emplace(command, options);
    child->wait_for("started");
    std::istringstream(child->out()) >> thread_pointer >> key;
    const auto pid = static_cast<uint32_t>(child->pid());
    target = {
        .pid = pid, .is_live = true, .root = std::make_shared<RootDirectory>("/"), .memory = LiveMemory(pid)};
    for (const MapsEntry& entry : read_maps(pid)) {
      if (!entry.executable) continue;
      Mapping mapping{entry.start, entry.end, entry.file_offset, entry.path};
      images.resolve(target, mapping, {.inode = entry.inode});
      target.mappings.add(mapping, [](const Mapping&) {});
    }
  }

  // As a back end copies it.
  std::optional<Address> value_of(const std::optional<ThreadLocal>& variable) const {
    if (!variable) return std::nullopt;
    Recipe recipe;
    variable->copy_word(recipe);
    Snapshot thread{.pid = target.pid, .tid = target.pid, .thread_pointer = thread_pointer};
    thread.registers.set(kStackPointer, thread_pointer);
    thread.registers.set(kProgramCounter, 0);
    StackBounds bounds;
    LiveCopier copier;
    WireDecoder decoder;
    const Snapshot copied = decoder.decode(copier.copy(thread, bounds, &recipe, {}));
    return variable->read(SnapshotMemory(copied.memory), thread_pointer);
  }

  std::optional<Address> value_of(const std::string& path, std::string_view name) const {
    const Mapping& mapping = *std::ranges::find(target.mappings.all(), path, &Mapping::path);
    const auto storage = ThreadLocal::of_module(target, mapping);
    if (!storage) return std::nullopt;
    return value_of(*storage + static_cast<int64_t>(raw(mapping.image->elf->find_symbol(name)->address)));
  }

  testing::Scratch scratch;
  std::optional<testing::Child> child;
  ImageCache images;
  Target target;
  Address thread_pointer = 0;
  uint32_t key = 0;
};
INSTANTIATE_TEST_SUITE_P(, ThreadLocals, ::testing::Values("gcc", "musl-gcc"));

TEST_P(ThreadLocals, OfAProgramAndOfAKey) {
  for (const char* linking : {"-pie", "-static"}) {
    const std::string program = scratch.compile(kThreadLocals, "program", {linking}, GetParam());
    start({program});
    EXPECT_EQ(value_of(program, "in_program"), 11) << linking;
    EXPECT_EQ(value_of(ThreadLocal::of_key(target, key)), 22) << linking;
    child.reset();
  }
}

TEST_P(ThreadLocals, OfALibraryInEachModelHoweverItIsLoaded) {
  const std::string program = scratch.compile(kThreadLocals, "program", {}, GetParam());
  for (const std::string model : {"-ftls-model=global-dynamic", "-ftls-model=local-dynamic",
                                  "-ftls-model=initial-exec", "-mtls-dialect=gnu2"}) {
    const std::string library =
        scratch.compile(kThreadLocals, "library.so", {"-DLIBRARY", "-shared", "-fPIC", model}, GetParam());
    for (const bool at_start : {true, false}) {
      if (!at_start && GetParam() == "musl-gcc" && model.ends_with("exec")) continue;  // musl refuses that.
      start({program, library}, {.environment = {{"LD_PRELOAD", at_start ? library : ""}}});
      EXPECT_EQ(value_of(library, "in_library"), 33) << model << at_start;
      child.reset();
    }
  }
}

}  // namespace
}  // namespace hotline::kit
