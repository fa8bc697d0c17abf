#pragma once

#include <functional>
#include <memory>

#include "runtimes/kit/rules.h"

namespace hotline {

class Runtime;

// How to find a function's source, where its file's path is not enough.
struct SourceTraits {
  struct Tree {
    std::string_view binary;  // The name of a module of the profile.
    std::string_view path;    // From that one's folder.
  };

  // As in Java: a file is known by its name alone, lies in its package's folder, and may be in a
  // -sources.jar.
  bool lies_in_packages = false;
  std::vector<std::string_view> folders;  // Of a project, under which a relative path may start.
  // The standard library's folders or archives. With any, the project is searched by the ends of paths too.
  std::vector<Tree> trees;
  std::vector<std::string_view> interpreters;  // A script without an extension names one in its #! line.
  // Where a file with a relative path may lie, given its function's origin and the folders of the user's.
  std::vector<std::string> (*places)(const std::string& path, const std::string& origin,
                                     const std::vector<std::string>& homes) = nullptr;
};

// Where the program's objects lie, which decides what --alloc does with its malloc.
struct HeapTraits {
  enum class Kind : uint8_t {
    from_malloc,  // Or from an allocator that the preloaded sampler covers.
    unmeasured,   // So malloc's bytes are only a part.
    measured,     // By the runtime, so malloc is left out.
  };

  Kind kind{};
  std::string_view launchers;       // A pattern for the names of the files that only start or help the VM.
  bool explains_collector = false;  // The collector works in step with what --alloc sees.
};

// All that the rest of Hotline knows of a runtime. Its folder gives this from a function traits().
struct RuntimeTraits {
  RuntimeKind kind{};      // Recordings store it, so a new runtime takes the next number, for ever.
  std::string_view key;    // In `dump`.
  std::string_view label;  // In reports and on the page.
  int hue = 0;             // On the page, in degrees.

  std::function<std::unique_ptr<Runtime>()> make;
  std::string_view vm_name;     // In messages about processes.
  bool needs_recipe = false;    // So `perf` alone cannot record it.
  std::string_view jit_binary;  // How the name starts of a binary whose generated code this runtime names.

  RuntimeRules (*rules)() = nullptr;
  bool may_lack_lines = false;  // Even so, such a function is the program's, and no helper.
  SourceTraits source;
  HeapTraits heap;
};

// Such as "PHP and Erlang": the names that `name_of` gives, but for the empty ones.
std::string list_runtimes(const std::vector<RuntimeTraits>& runtimes, std::string_view last_joint,
                          const std::function<std::string_view(const RuntimeTraits&)>& name_of);

}  // namespace hotline
