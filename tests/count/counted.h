#pragma once

#include <map>

#include "profile/profile.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {

// A run of `hotline count` in a scratch folder, and its recording.
class Counted {
 public:
  Counted(const Scratch& scratch, const Arguments& command, RunOptions options = {});
  // Of a run that has ended.
  Counted(Result result, const std::string& recording);

  // Each is 0 for a function that never ran.
  int64_t self(const std::string& function) const;
  int64_t runs(const std::string& function, const std::string& opcode) const;
  uint64_t calls(const std::string& function) const;
  std::map<std::string, int64_t> by_thread(const std::string& function) const;
  // By "FUNCTION INDEX", for the functions whose names begin so.
  std::map<std::string, int64_t> instructions(const std::string& prefix,
                                              const std::string& thread = "") const;
  // One a line.
  std::string notes() const;

  Result result;
  Profile profile;

 private:
  void for_samples(const std::string& prefix,
                   const std::function<void(const std::string&, const Frame&, const Sample&)>& visit) const;
};

}  // namespace hotline::testing
