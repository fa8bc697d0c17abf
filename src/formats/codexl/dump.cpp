#include "formats/codexl/dump.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "java/names.h"

namespace hotline::codexl {
namespace {

std::string without_parameters(const std::string& name) { return name.substr(0, name.find('(')); }

std::string file_and_line(const std::string& file, uint32_t line) {
  return printable(file.empty() ? "??" : file) + (line == 0 ? "" : fmt::format(":{}", line));
}

void print_log(const Log& log, const LoggedNames& names) {
  fmt::print("log version={} pid={} bits={} application=\"{}\"\n", log.version, log.pid,
             log.is_32_bit ? 32 : 64, printable(log.application));
  for (const LogRecord& record : log.records) {
    if (record.unload) {
      fmt::print("unload time={} start={:#x}\n", record.time, record.start);
      continue;
    }
    const LoggedName name = names.of(record);
    const std::string shown =
        name.class_name + (name.class_name.empty() ? "" : ".") + name.method + name.parameters;
    fmt::print("load time={} start={:#x} size={} name=\"{}\" logged_as=\"{}\" source=\"{}\" block=\"{}\"\n",
               record.time, record.start, record.size, printable(shown), printable(record.name),
               printable(record.source_file), printable(record.block_file_name()));
  }
}

class BlockPrinter {
 public:
  BlockPrinter(JitCode& jit, const Code& code) : jit_(jit), code_(code), block_(jit.block_of(code)) {}

  void print_all(bool quiet) {
    print_heading();
    if (!block_.methods.empty()) fmt::print("methods: {}\n", block_.methods.size());
    for (const auto& [id, method] : block_.methods) fmt::print("  {}\n", declaration(id, method));
    if (!block_.entries.empty())
      fmt::print("entries: {}, each for the code that ends at it\n", block_.entries.size());
    if (!quiet) print_entries();
    print_inlined_methods();
  }

  // Whether the block has a method of that name.
  bool print_lines_of(const std::string& wanted) {
    bool found = false;
    for (const auto& [id, method] : block_.methods) {
      if (!answers_to(id, method, wanted)) continue;
      if (!std::exchange(found, true)) print_heading();
      fmt::print("{}\n  offset line\n", declaration(id, method));
      for (const Entry& entry : block_.entries) {
        // Of a method that is inlined into itself, the outermost line, as CodeXL gives it.
        const auto place =
            std::ranges::find(entry.frames.rbegin(), entry.frames.rend(), id, &MethodPlace::method);
        if (place != entry.frames.rend()) fmt::print("  {:<#6x} {}\n", entry.offset, place->line);
      }
    }
    return found;
  }

 private:
  // A method as inlined at one line of its caller.
  struct Inlining {
    MethodPlace call;  // The callee, and the caller's line.
    std::vector<std::pair<uint64_t, uint64_t>> ranges;
    std::map<std::pair<uint32_t, MethodId>, size_t> callees;
  };

  std::string name_of(MethodId id) { return printable(jit_.function_of(code_, id)->name); }

  void print_heading() {
    fmt::print("code {:#x} size {} {}\n", code_.start, code_.size,
               printable(jit_.outermost_frame(code_).function->name));
  }

  // "long Hot.middle(long, int) in Hot.java"
  std::string declaration(MethodId id, const Method& method) {
    const size_t bracket = method.descriptor.rfind(')');
    const std::string result =
        bracket == std::string::npos ? "" : java::type_name(method.descriptor.substr(bracket + 1)) + " ";
    const SiteFunction& function = *jit_.function_of(code_, id);
    return printable(result + without_parameters(function.name) + java::parameter_list(method.descriptor)) +
           " in " + file_and_line(function.file, 0);
  }

  // The class, or just its package, and the parameters may be left out.
  bool answers_to(MethodId id, const Method& method, const std::string& wanted) {
    const auto plain = [](const std::string& name) {
      return "." + absl::StrReplaceAll(name, {{" ", ""}, {"::", "."}});
    };
    const bool has_parameters = wanted.find('(') != std::string::npos;
    return plain(without_parameters(jit_.function_of(code_, id)->name) +
                 (has_parameters ? java::parameter_list(method.descriptor) : ""))
        .ends_with(plain(wanted));
  }

  void print_entries() {
    for (const Entry& entry : block_.entries) {
      fmt::print("  {:#x} +{:#x}\n", code_.start + entry.offset, entry.offset);
      for (const MethodPlace& place : entry.frames) {
        fmt::print("    {}@{} ({})\n", name_of(place.method), place.bytecode_index,
                   file_and_line(jit_.function_of(code_, place.method)->file, place.line));
      }
    }
  }

  // Row 0 is the compiled method.
  std::vector<Inlining> inlining_tree() const {
    std::vector<Inlining> tree{{.call = {*block_.outermost_method()}}};
    uint64_t start = 0;
    for (const Entry& entry : block_.entries) {
      size_t node = 0;
      for (size_t depth = entry.frames.size() - 1; depth > 0 && start < entry.offset; --depth) {
        const MethodPlace call{.method = entry.frames[depth - 1].method, .line = entry.frames[depth].line};
        node = tree[node].callees.try_emplace({call.line, call.method}, tree.size()).first->second;
        if (node == tree.size()) tree.push_back({call});
        auto& ranges = tree[node].ranges;
        if (ranges.empty() || ranges.back().second != start) ranges.emplace_back(start, start);
        ranges.back().second = entry.offset;
      }
      start = entry.offset;
    }
    return tree;
  }

  void print_inlined_methods() {
    constexpr size_t kDeepestIndent = 100;
    if (block_.entries.empty()) return;
    const std::vector<Inlining> tree = inlining_tree();
    if (tree.size() == 1) return;
    struct Step {
      size_t node, caller, depth;
    };
    fmt::print("inlined methods, under the line that calls them:\n");
    for (std::vector<Step> pending{{0, 0, 0}}; !pending.empty();) {
      const auto [node, caller, depth] = pending.back();
      pending.pop_back();
      const Inlining& callee = tree[node];
      const std::string indent(2 * std::min(depth, kDeepestIndent), ' ');
      if (node != 0) {
        const MethodId from = tree[caller].call.method;
        fmt::print("{}{} ({}) inlines {}\n", indent, name_of(from),
                   file_and_line(jit_.function_of(code_, from)->file, callee.call.line),
                   name_of(callee.call.method));
      }
      for (const auto& [start, end] : callee.ranges) {
        fmt::print("{}  {:#x}-{:#x}\n", indent, code_.start + start, code_.start + end);
      }
      for (auto next = callee.callees.rbegin(); next != callee.callees.rend(); ++next) {
        pending.push_back({next->second, node, depth + 1});
      }
    }
  }

  JitCode& jit_;
  Code code_;
  const Block& block_;
};

}  // namespace

void dump(const Input& input, const DumpOptions& options) {
  JitCode jit(input);
  bool found = options.function.empty();
  if (!found) {
    for (const Code& code : jit.all_code()) found |= BlockPrinter(jit, code).print_lines_of(options.function);
  } else if (const Log* log = jit.opened_log()) {
    print_log(*log, jit.names());
  } else {
    BlockPrinter(jit, jit.all_code().front()).print_all(options.quiet);
  }
  if (!jit.damage().empty()) throw Error(jit.damage());
  if (!found) fail("no method with lines is named '{}'; 'hotline dump' lists the names", options.function);
}

}  // namespace hotline::codexl
