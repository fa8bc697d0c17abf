#pragma once

#include <set>

#include "report/annotate/line_tree.h"

namespace hotline {

// The VM instructions that the profile holds of each of same_functions().
using Bodies = std::map<FunctionId, const Body*>;
Bodies bodies_of(const Profile& profile);

// "iinc 2, 1", or "ZEND_ADD $a, 1  (ZEND_ADD_SPEC_CV_CONST)".
std::string instruction_text(const Profile& profile, const Instruction& instruction);

// Gives the sampled instructions of `tree` their text, and adds those around them. Returns what stood in
// the way, such as a binary that has been built again.
std::set<std::string> describe_instructions(const Profile& profile, const Bodies& bodies, LineTree& tree);

}  // namespace hotline
