#include <gmock/gmock.h>

#include <set>

#include "runtimes/all_traits.h"
#include "runtimes/kit/address_cache.h"
#include "runtimes/kit/fields.h"
#include "runtimes/kit/recognition.h"
#include "runtimes/kit/start_up.h"

namespace hotline::kit {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Recordings hold the numbers, so two runtimes that took the same would be one.
TEST(Traits, EachRuntimeHasANumberNamesAndAColourOfItsOwn) {
  std::set<RuntimeKind> kinds;
  std::set<std::string_view> keys;
  std::set<int> hues;
  for (const RuntimeTraits& traits : all_traits()) {
    EXPECT_TRUE(kinds.insert(traits.kind).second && keys.insert(traits.key).second &&
                hues.insert(traits.hue).second)
        << traits.key;
    EXPECT_EQ(traits_of(traits.kind).label, traits.label);
    EXPECT_EQ(static_cast<bool>(traits.make), traits.kind > RuntimeKind::kernel) << traits.key;
  }
  EXPECT_EQ(traits_of(RuntimeKind{200}).label, "other");
}

TEST(Traits, AreListedAsInASentence) {
  const auto listed = [](const std::vector<RuntimeTraits>& runtimes) {
    return list_runtimes(runtimes, "or", &RuntimeTraits::key);
  };
  EXPECT_EQ(listed({{}, {.key = "a"}}), "a");
  EXPECT_EQ(listed({{.key = "a"}, {}, {.key = "b"}, {.key = "c"}}), "a, b or c");
}

TEST(Fields, AreReadAtTheirWidthAndNeverPastTheBytes) {
  std::array<uint8_t, kPageSize> page{1, 2, 0xfe, 0xff};
  const MemoryPiece piece{kPageSize, page};
  const SnapshotMemory copy({&piece, 1});
  const Record record{kPageSize, Bytes(page).first(4)};
  EXPECT_EQ(record[FieldOf<uint16_t>(0)], 0x201);
  EXPECT_EQ(record[FieldOf<uint32_t>(2)], 0U);
  EXPECT_EQ(FieldOf<int16_t>(2).read(copy, kPageSize), -2);
  const VmMemory memory(copy);
  EXPECT_EQ(memory.get(kPageSize, Field{2, 2, true}), -2);
  EXPECT_EQ(memory.get(kPageSize, Field{2, 2, false}), 0xfffe);
  EXPECT_THROW(memory.get(kPageSize, Field{}), BadStructure);
  EXPECT_THROW(memory.get(2 * kPageSize, FieldOf<uint8_t>(0)), BadStructure);
}

TEST(Versions, ARowServesOneMinorVersionFromItsPatchReleaseOn) {
  struct Row {
    Version version;
    int offset;
  };
  static constexpr Row kRows[] = {{{3, 1}, 8}, {{3, 10}, 16}, {{4, 0}, 24}, {{4, 0, 6}, 32}};
  const auto offset_in = [](const char* text) {
    return choose_version(kRows, Version::parse(text), "VM").offset;
  };
  EXPECT_EQ(offset_in("3.1.9"), 8);
  EXPECT_EQ(offset_in("3.10"), 16);
  EXPECT_EQ(offset_in("4.0.5-1"), 24);
  EXPECT_EQ(offset_in("4.0.12"), 32);
  for (const char* unknown : {"3.2.0", "4.1.0", "4", "", "x", "99999999999999999999.0"}) {
    EXPECT_THAT([&] { offset_in(unknown); },
                ThrowsMessage<Error>(HasSubstr("VM is not among the supported versions, 3.1 to 4.0")));
  }
}

TEST(Versions, ABannerIsToldFromItsLikeByAMark) {
  using namespace std::string_view_literals;
  const Bytes bytes = as_bytes("VM %d\0a VM 27 [jit]\0VM "sv);
  EXPECT_EQ(text_after(bytes, "VM "), "%d");
  EXPECT_EQ(text_after(bytes, "VM ", "[jit"), "27 [jit]");
  EXPECT_EQ(text_after(bytes, "VM ", "[emu"), std::nullopt);
}

TEST(AddressCaches, ANewTenantNeverGetsTheOldOnesValue) {
  AddressCache<std::string, int> cache;
  cache.keep(64, 1, "old");
  cache.keep(128, 2, "other");
  EXPECT_EQ(*cache.find(64, 1), "old");
  EXPECT_EQ(cache.find(64, 3), nullptr);
  cache.keep(64, 3, "new");
  EXPECT_EQ(cache.find(64, 1), nullptr);
  cache.drop_if([](int proof) { return proof == 2; });
  EXPECT_EQ(cache.unproven(128), nullptr);
  cache.trim(1);
  EXPECT_EQ(*cache.find(64, 3), "new");
  cache.trim(0);
  EXPECT_EQ(cache.find(64, 3), nullptr);
}

class Starting : public ::testing::Test, public RuntimeHost, public Machine {
 protected:
  struct Started : RuntimeProcess {
    std::vector<CodeRange> code_map() override { return {{}}; }
  };

  Starting() { target_.memory = LiveMemory(0, *this); }

  const Target& target() const override { return target_; }
  Nanoseconds now(clockid_t /*clock*/) override { return time_; }
  void hurry() override { ++hurries_; }
  void set_recipe(const Recipe& /*recipe*/) override {}
  void set_thread_values(uint32_t /*tid*/, const Recipe::ThreadValues& /*values*/) override {}
  void note(std::string /*text*/) override {}
  void name_thread(uint32_t /*tid*/, std::string /*name*/) override {}
  void name_program(std::string /*name*/) override {}

  std::unique_ptr<RuntimeProcess> await(const std::function<bool()>& has_started) {
    const auto attempt = [this, has_started](bool /*is_overdue*/) {
      return ++attempts_, has_started() ? std::make_unique<Started>() : nullptr;
    };
    return await_start(*this, {Looks(time_, kSecond, kSecond), attempt,
                               [](std::string_view why) { return "refused: " + std::string(why); }});
  }
  void poll_for(RuntimeProcess& process, int seconds) {
    for (int i = 0; i < 10 * seconds; ++i) time_ += kSecond / 10, process.poll();
  }

  Target target_;
  Nanoseconds time_ = 0;
  int hurries_ = 0;
  int attempts_ = 0;
};

TEST_F(Starting, AVmThatStartsLateIsFoundAtLittleCost) {
  const auto process = await([&] { return time_ > 500 * kSecond; });
  poll_for(*process, 400);
  EXPECT_EQ(hurries_, 10);
  EXPECT_EQ(attempts_, 10 + 399);
  EXPECT_TRUE(process->code_map().empty());
  poll_for(*process, 102);
  EXPECT_EQ(process->code_map().size(), 1U);
}

TEST_F(Starting, NonsenseIsBorneOnlyForAWhile) {
  const auto process = await([]() -> bool { throw BadStructure("no table"); });
  poll_for(*process, 10);
  EXPECT_THAT([&] { poll_for(*process, 200); }, ThrowsMessage<Error>(HasSubstr("refused: no table")));
}

TEST_F(Starting, AnyOtherErrorIsFinal) {
  const auto process = await([]() -> bool { throw Error("too new"); });
  EXPECT_THAT([&] { process->poll(); }, ThrowsMessage<Error>(HasSubstr("refused: too new")));
}

}  // namespace
}  // namespace hotline::kit
