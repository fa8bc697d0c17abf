#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "count/made_class.h"
#include "jvm/rewrite/rewrite.h"

namespace hotline::jvm {
namespace {

// Any graph at all, reducible or not. It need not verify, since only the plan is run.
std::string random_method(std::mt19937& random, int version) {
  const uint32_t pieces = 1 + random() % 14;
  Assembler code(pieces);
  const auto anywhere = [&] { return static_cast<Label>(random() % pieces); };
  std::vector<uint32_t> starts;
  for (uint32_t piece = 0; piece < pieces; ++piece) {
    starts.push_back(code.bind(static_cast<Label>(piece)).offset());
    for (uint32_t left = 1 + random() % 3; left > 0; --left) code.op(random() % 2 == 0 ? kNop : kArraylength);
    const uint32_t end = random() % (piece + 1 < pieces ? 8 : 3);
    if (end < 2) code.op(end == 0 ? kReturn : kAthrow);
    if (in_range(end, 2, 6)) code.branch(end == 2 ? kGoto : kIfeq, anywhere());
  }
  code.link();
  std::vector<java::ExceptionHandler> handlers(random() % 3);
  for (java::ExceptionHandler& each : handlers) {
    each = {static_cast<uint16_t>(starts[random() % pieces]), static_cast<uint16_t>(code.offset()),
            static_cast<uint16_t>(starts[random() % pieces])};
  }
  return testing::class_with_main("Walk", version, code.bytes(), handlers, starts);
}

// Wanders through a plan as its counters would see it, and keeps the true counts beside them.
class Walker {
 public:
  Walker(const Plan& plan, std::mt19937& random)
      : counters(plan.counters()), truth(plan.instructions.size()), plan_(plan), random_(random) {}

  void call() {
    for (uint32_t block = cross(plan_.edges[0]); block != plan_.outside();) block = run(block);
  }

  std::vector<int64_t> counters;
  std::vector<int64_t> truth;
  std::vector<FrameProgress> unfinished;

 private:
  uint32_t cross(const Edge& edge) {
    if (edge.counter != kNone) ++counters[edge.counter];
    return edge.to;
  }

  uint32_t any_of(std::span<const Edge> edges, bool (*is_open)(EdgeKind)) {
    std::vector<Edge> open;
    std::ranges::copy_if(edges, std::back_inserter(open), is_open, &Edge::kind);
    return open.empty() ? plan_.outside() : cross(open[random_() % open.size()]);
  }

  uint32_t run(uint32_t block) {
    for (uint32_t index = plan_.blocks[block].first; index < plan_.blocks[block].end; ++index) {
      ++truth[index];
      if (random_() % 60 == 0) {
        unfinished.push_back({block, index + 1 - plan_.blocks[block].first});
        return plan_.outside();
      }
      const uint8_t op = plan_.instructions[index].opcode;
      if (op != kAthrow && (op != kArraylength || random_() % 8 != 0)) continue;
      if (plan_.site_of[index] != kNone) ++counters[plan_.edge_counters + plan_.site_of[index]];
      if (random_() % 2 == 0) return plan_.outside();
      return any_of(plan_.edges, [](EdgeKind kind) { return kind == EdgeKind::handler; });
    }
    return any_of(plan_.edges_from(block), [](EdgeKind kind) { return kind != EdgeKind::escape; });
  }

  const Plan& plan_;
  std::mt19937& random_;
};

RC_GTEST_PROP(Solve, GivesTheCountsOfAnyWalks, (uint32_t seed, bool has_frames)) {
  std::mt19937 random(seed);
  const std::string bytes = random_method(random, has_frames ? 52 : 49);
  const java::ClassFile file(as_bytes(bytes));
  const Plan plan = make_plan(file, file.methods()[0], file.code(file.methods()[0]).value());
  Walker walker(plan, random);
  for (int call = 0; call < 50; ++call) walker.call();

  const MethodCounts counts = solve(plan, walker.counters, walker.unfinished);
  RC_ASSERT(counts.instructions == walker.truth);
  RC_ASSERT(counts.calls == 50);
  RC_ASSERT(counts.consistent);
}

RewrittenClass rewrite(const std::string& bytes) {
  return rewrite_class(java::ClassFile(as_bytes(bytes)), {}, [](uint32_t id, uint32_t) { return id; });
}

RC_GTEST_PROP(Rewrite, DamageGivesAnErrorOrAClassThatParses, (uint32_t seed)) {
  std::mt19937 random(seed);
  std::string bytes = random_method(random, 52);
  bytes[random() % bytes.size()] = static_cast<char>(random());
  std::string rewritten;
  try {
    rewritten = rewrite(bytes).bytes;
  } catch (const Error&) {
    return;
  }
  RC_ASSERT(is_rewritten(java::ClassFile(as_bytes(rewritten))));
}

TEST(Rewrite, LeavesAMethodThatItDoesNotUnderstand) {
  const std::vector<uint8_t> code{kGoto, 0, 1, kReturn};
  const std::string bytes = testing::class_with_main("Odd", 49, code);
  const RewrittenClass result = rewrite(bytes);
  const java::ClassFile file(as_bytes(result.bytes));
  EXPECT_EQ(result.methods[0].why_not, "no instruction starts at 1");
  EXPECT_TRUE(std::ranges::equal(file.code(file.methods()[0]).value().instructions, code));
}

TEST(Rewrite, RefusesANewerClassVersion) {
  const std::string bytes =
      testing::class_with_main("New", kNewestClassVersion + 1, std::vector<uint8_t>{kReturn});
  EXPECT_THROW(rewrite(bytes), Error);
}

}  // namespace
}  // namespace hotline::jvm
