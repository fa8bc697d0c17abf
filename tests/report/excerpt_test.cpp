#include "report/source/excerpt.h"

#include <gtest/gtest.h>

namespace hotline::testing {
namespace {

// Each line of `marked` begins with '*' if it was sampled, '+' if it belongs in the excerpt all the same,
// and '-' if it does not.
void expect_excerpt(const std::string& name, uint32_t start_line, const std::vector<std::string>& marked) {
  std::string text;
  KnownLines known;
  std::set<uint32_t> expected;
  for (uint32_t line = 1; line <= marked.size(); ++line) {
    text += marked[line - 1].substr(1) + "\n";
    if (marked[line - 1][0] == '*') known.sampled.insert(line);
    if (marked[line - 1][0] != '-') expected.insert(line);
  }
  EXPECT_EQ(excerpt(SourceFile("/www/index.php", text, 0), name, start_line, known), expected) << name;
}

TEST(Excerpt, RunsFromTheDeclarationToTheEndAndNoFurther) {
  expect_excerpt("ns::Table<int>::find(int) const", 2,
                 {"-int before();", "+int Table::find(int key) const", "+{", "*  a();", "+#if X", "+",
                  "+  b();", "+}", "-", "-int after();"});
  expect_excerpt("one", 1, {"*int one() { return 1; }", "-#define KEY 1", "-  int after();"});
  expect_excerpt("f", 0, {"-int g();", "+void f() {", "+\ta();", "*\tb();", "+}", "-int h();"});
  expect_excerpt("a.B.fib", 3,
                 {"-class B {", "+  int fib(int n) {", "*    return fib(n - 1);", "+  }", "-}"});
  expect_excerpt("m:len/1", 4,
                 {"-other() -> ok.", "+len([]) ->", "+    0;", "+len([_ | T]) ->", "*    1 + len(T);",
                  "+len(_) ->", "+    no.", "-len(A, B) -> no."});
  expect_excerpt("M.valid?/1", 2, {"-defmodule M do", "+  def valid?(x) do", "*    x > 0", "+  end", "-end"});
}

TEST(Excerpt, KeepsToKnownLinesWithoutADeclaration) {
  expect_excerpt("index.php", 1, {"-<?php", "-function cold() { key(); }", "*hot();", "-$password = 1;"});
  expect_excerpt("{closure}", 2, {"-a();", "-$f = function () {", "*  b();", "-};"});
}

TEST(Excerpt, LeavesOutTheColdPartsOfAVeryLongFunction) {
  std::vector<std::string> lines(300, "-  step();");
  lines[0] = "+void f() {";
  std::fill_n(lines.begin() + 96, 9, "+  step();");
  lines[100] = "*  hot();";
  expect_excerpt("f", 1, lines);
}

}  // namespace
}  // namespace hotline::testing
