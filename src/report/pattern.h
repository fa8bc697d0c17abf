#pragma once

#include <re2/re2.h>

#include "base/error.h"

namespace hotline {

// A regular expression that the user gave to an option.
class Pattern {
 public:
  Pattern(const std::string& text, std::string_view option) : expression_(text, RE2::Quiet) {
    if (expression_.ok()) return;
    fail_usage(
        "{} '{}' is no regular expression ({}); put \\ before each of ()[]+*?|\\ that is meant as text",
        option, text, expression_.error());
  }
  bool found_in(const std::string& name) const { return RE2::PartialMatch(name, expression_); }

 private:
  RE2 expression_;
};

}  // namespace hotline
