#include "count/random_program.h"

#include <fmt/core.h>

#include <random>
#include <vector>

namespace hotline::testing {
namespace {

constexpr int kMethods = 8;

// In a template, E is an expression, C a condition, S statements, L statements inside a loop, M an earlier
// method, T the class, N a small number, and # a number for the names of this nesting level.
const std::vector<std::string_view> kLeaves{"a", "b", "x", "@N", "s", "(int) w", "array.length"};
const std::vector<std::string_view> kExpressions{"(@E + @E)",
                                                 "(@E * 31 ^ @E)",
                                                 "(@E >> 2)",
                                                 "(@E / (a & 7 | @E & 8))",
                                                 "(@E % 5)",
                                                 "array[@E & 15]",
                                                 "(@C ? @E : @E)",
                                                 "(@C ? null : array)[1]",
                                                 "((Integer) (@C ? (Object) \"\" : (Object) @E))"};
const std::vector<std::string_view> kCalls{"@M(@E, @E)", "new @T(@C ? @E : @E).f", "new @T(@E).get(@E)"};
const std::vector<std::string_view> kConditions{"(@E & 3) == 1", "@E < @E",
                                                "(a > b && (@E & 1) == 0 || x % 7 == 0)"};
const std::vector<std::string_view> kSimple{"x += @E;", "a = @E;",  "b ^= @E;",
                                            "s = @E;",  "w += @E;", "array[x & 7] = @E;"};
const std::vector<std::string_view> kJumps{"if (@C) break;", "if (@C) continue;"};
const std::vector<std::string_view> kCompound{
    "if (@C) { @S }",
    "if (@C) { @S } else { @S }",
    "if (@C && x % 3 == 0) return @E;",
    "if (@C && x % 5 == 0) throw new IllegalStateException();",
    "for (int i@# = 0; i@# < @N; i@#++) { @L }",
    "for (int i@# = @N; i@# >= 0; i@# -= 2) { @L }",
    "for (long i@# = 0; i@# <= @N; i@#++) { @L }",
    "for (int v@# : array) { x += v@#; @L }",
    "{ int i@# = @N; do { @L } while (--i@# > 0); }",
    "{ int i@# = 0; while (true) { if (++i@# > @N) break; @L } }",
    "switch (@E & 7) { case 0: @S case 1: case 2: @S break; case 3: break; default: @S }",
    "switch (@E % 99) { case -50: case 0: @S break; case 1: @S case 90: @S }",
    "try { @S } catch (ArithmeticException | NullPointerException e@#) { @S }",
    "try { @S } catch (ArrayIndexOutOfBoundsException e@#) { @S } catch (RuntimeException e@#) { @S }",
    "try { @S } finally { @S }",
    "synchronized (array) { @S }"};

class Writer {
 public:
  explicit Writer(uint32_t seed) : random_(seed), name_(fmt::format("Random{}", seed)) {}

  std::string whole_class() {
    std::string text = expand(
        "class @T extends RandomBase { static int s; static int[] array = new int[14]; int f;\n"
        "@T(int a) { super(a % 11 == 0 ? 1 / (a & 2) : a); f = 9 / (a & 15); }\n"
        "int get(int a) { f = a; return f + array[a & 15]; }\n",
        0, false);
    for (method_ = 0; method_ < kMethods; ++method_) {
      may_call_ = method_ > 2;
      text += fmt::format("static int m{}(int a, int b) {{ int x = 1; long w = 0; {} return x; }}\n", method_,
                          expand("@S @S", 0, false));
    }
    text += "static int run() { int sum = 0; for (int i = 0; i < 60; i++) {\n";
    for (int each = 0; each < kMethods; ++each) {
      text +=
          fmt::format("try {{ sum += m{}(i * 7, sum); }} catch (RuntimeException e) {{ sum++; }}\n", each);
    }
    return text + "} return sum; } }\n";
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }

  std::string any(const std::vector<std::string_view>& choices, int depth, bool in_loop) {
    return expand(choices[below(choices.size())], depth + 1, in_loop);
  }

  std::string statements(int depth, bool in_loop) {
    std::string text;
    for (size_t left = 1 + below(2); left > 0; --left) {
      text += any(depth < 3 && below(4) != 0 ? kCompound
                  : in_loop && below(3) == 0 ? kJumps
                                             : kSimple,
                  depth, in_loop);
    }
    return text;
  }

  std::string expand(std::string_view pattern, int depth, bool in_loop) {
    std::string text;
    for (size_t index = 0; index < pattern.size(); ++index) {
      text += pattern[index] == '@' ? fill(pattern[++index], depth, in_loop) : std::string(1, pattern[index]);
    }
    return text;
  }

  std::string fill(char kind, int depth, bool in_loop) {
    switch (kind) {
      case 'E':
        return any(depth > 4 || below(2) == 0   ? kLeaves
                   : may_call_ && below(5) == 0 ? kCalls
                                                : kExpressions,
                   depth, false);
      case 'C':
        return any(kConditions, depth, false);
      case 'S':
      case 'L':
        return statements(depth, in_loop || kind == 'L');
      case 'M':
        return fmt::format("m{}", below(3));
      case 'T':
        return name_;
      case 'N':
        return std::to_string(1 + below(6));
      default:
        return std::to_string(depth);
    }
  }

  std::mt19937 random_;
  std::string name_;
  int method_ = 0;
  bool may_call_ = false;
};

}  // namespace

std::string random_class(uint32_t seed) { return Writer(seed).whole_class(); }

}  // namespace hotline::testing
