#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.h"

// What each runtime says about its code, as data: what is not the user's, and what some functions mean.
// All patterns are RE2's. One on a name must match from the name's start; the others match anywhere.

namespace hotline {

enum class Provenance : uint8_t {
  platform,  // The kernel, a VM, a standard library or generated glue. Never own.
  package,   // A library, or an installed program. Own only if it is the program, and the user has no code.
  user,
};

// Applies to a function that matches all the patterns that are given. The first group of one that is not
// on the name tells packages apart; without a group, each binary or jar is one package.
struct CodeRule {
  Provenance provenance{};
  std::string_view name;
  std::string_view file;
  std::string_view module;
  std::string_view origin;
};

// What a thread is about, while it is in or beneath some function. Of several waits in one stack the
// outermost counts, since a sleep may be made of a condition, and a condition of a lock.
enum class Role : uint8_t {
  none,
  glue,  // It only passes a call on, so its name tells nothing.
  collector,
  compiler,
  scheduler,
  parser,     // Turns source into bytecode.
  idle,       // Waits for work, or for other threads to do theirs.
  condition,  // In a thread's outer loop that is a wait for work; further in, for something that is held.
  lock,
  sleep,
  socket,
  pipe,
  disk,
  child,
};

struct RoleRule {
  Role role{};
  std::string_view name;
};

struct RuntimeRules {
  RuntimeKind runtime{};  // A runtime's traits fill it in.
  // The first that applies decides. A function that no table has a rule for is the user's.
  std::vector<CodeRule> code;
  // Its first group, in a function's module or a program's name, is what one maker's modules share.
  std::string_view maker;
  // Its first group, in a file's path, is a folder whose own files belong to a framework.
  std::string_view framework_root;
  std::string_view vm_binaries;     // Their native code is the platform.
  std::vector<RoleRule> functions;  // Of any runtime, since a VM waits in its native code.
  std::vector<RoleRule> threads;    // For a thread that shows only the VM's native code.
  std::string_view telltale;        // How some function's name begins in a native binary of this language.
  std::string_view for_lines;       // What to do about own code that has none.
  std::string_view unseen_waits;    // What --wall cannot show.
  // An import, or a recording from before there was such a runtime, has its functions as native ones.
  bool also_native = false;
};

// Where a distribution, or a manager of language versions, installs things.
inline constexpr std::string_view kSystemPath =
    R"(^/(?:lib|bin|sbin|etc|snap|nix/store|gnu/store)|/usr/(?:local/)?(?:lib|s?bin/|share/|include/)|)"
    R"(/\.?(?:nvm|pyenv|rbenv|asdf|sdkman|linuxbrew|\w*conda\d?|miniforge\d?|micromamba)/)";

}  // namespace hotline
