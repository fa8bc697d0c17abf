#pragma once

#include <string>
#include <vector>

#include "report/filter.h"
#include "report/own/provenance.h"

namespace hotline {

// Which functions are the user's own: those that --own names, or else a guess. Filters do not change it.
class OwnCode {
 public:
  explicit OwnCode(const Selection& selection);

  bool contains(FunctionId function) const {
    return index_of(function) < own_.size() && own_[index_of(function)] != 0;
  }
  // Whether any sample of the whole profile has own code in its stack.
  bool any() const { return any_; }
  // One line on what was taken as own, or on why nothing was.
  const std::string& sentence() const { return sentence_; }
  const Provenances& provenances() const { return provenances_; }

 private:
  Provenances provenances_;
  std::vector<char> own_;
  bool any_ = false;
  std::string sentence_;
};

}  // namespace hotline
