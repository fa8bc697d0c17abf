#include "formats/jfr/constants.h"

#include "java/names.h"

namespace hotline::jfr {
namespace {

// async-profiler gives these descriptors to functions that are not Java's, and their library as the class.
constexpr std::string_view kNativeDescriptor = "()L;";
constexpr std::string_view kKernelDescriptor = "(Lk;)L;";

// JFR does not record it, so this is what the compiler would have expected.
std::string usual_source_file(const std::string& internal_class_name) {
  std::string outer(file_name_in(internal_class_name));
  outer = outer.substr(0, outer.find('$'));
  if (outer.empty() || internal_class_name.find_first_of(".+") != std::string::npos ||
      internal_class_name.find("$$Lambda") != std::string::npos) {
    return {};  // The class was generated.
  }
  return java::source_file_path(internal_class_name, outer.ends_with("Kt")
                                                         ? outer.substr(0, outer.size() - 2) + ".kt"
                                                         : outer + ".java");
}

// Some JDKs put a number of their own after a hidden class's address.
std::string name_of_class(std::string_view encoded) {
  const std::string name = decode_text(encoded);
  return name.substr(0, name.find_first_of("./", name.find("+0x")));
}

FrameKind kind_named(std::string_view description) {
  if (description == "Interpreted") return FrameKind::interpreted;
  if (description == "C1 compiled") return FrameKind::c1;
  return description == "JIT compiled" || description == "Inlined" ? FrameKind::jit : FrameKind::native;
}

}  // namespace

FunctionId Methods::method(const std::string& class_name, const std::string& name,
                           const std::string& descriptor) {
  const StringId full_name = builder_.string(java::method_name(class_name, name, descriptor, false));
  FunctionId& id = overloads_[full_name][java::parameter_list(descriptor)];
  if (id != FunctionId::none) return id;
  // Past the builder, which would take overloads for one function.
  return id = builder_.profile().functions.add({.name = full_name,
                                                .file = builder_.string(usual_source_file(class_name)),
                                                .module = builder_.module(java::package_name(class_name)),
                                                .runtime = RuntimeKind::java});
}

void Methods::name_overloads() {
  std::vector<std::pair<FunctionId, std::string>> renamed;
  Profile& profile = builder_.profile();
  for (const auto& [name, overloads] : overloads_) {
    if (overloads.size() == 1) continue;
    for (const auto& [parameters, id] : overloads) renamed.emplace_back(id, profile[name] + parameters);
  }
  std::ranges::sort(renamed);
  for (const auto& [id, name] : renamed) profile.functions[id].name = builder_.string(name);
}

template <typename Id, typename Make>
Id Constants::cached(Cache<Id>& cache, const Record& record, size_t field, Make make) {
  if (field == Type::kNoField) return {};
  const uint64_t key = record.number(field);
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  const std::optional<Record> constant = chunk_.constant(*record.type().fields[field].type, key);
  const Id id = constant ? make(*constant) : Id{};
  return cache[key] = id;
}

StackId Constants::stack(const Record& event, size_t field) {
  if (field == Type::kNoField) return StackId::none;
  const auto [entry, is_new] = stacks_.try_emplace(event.number(field));
  if (is_new) entry->second = make_stack(traces_.of(event, field));
  return entry->second;
}

ThreadId Constants::thread(const Record& event, size_t field) {
  return cached(threads_, event, field, [&](const Record& thread) {
    std::string name = chunk_.text(thread, "javaName");
    if (name.empty())
      name = thread.number("virtual") != 0 ? "[virtual threads]" : chunk_.text(thread, "osName");
    return tables_.threads.thread(process_, {.tid = static_cast<uint32_t>(thread.number("osThreadId")),
                                             .name = tables_.builder.string(name)});
  });
}

StringId Constants::class_name(const Record& event, size_t field) {
  return cached(class_names_, event, field, [&](const Record& type) {
    return tables_.builder.string(java::class_name(name_of_class(chunk_.encoded(type, "name"))));
  });
}

StringId Constants::state(const Record& event, size_t field) {
  return cached(states_, event, field, [&](const Record& constant) {
    return tables_.builder.string(decode_text(chunk_.encoded(constant.type(), event.number(field))));
  });
}

FunctionId Constants::function_of(const Traces::Method& method) {
  constexpr size_t kLongestKeyPart = 16 << 10;
  key_.clear();
  for (const std::string_view part : {method.owner, method.name, method.descriptor})
    key_.append(part.substr(0, kLongestKeyPart)).push_back(';');
  const auto [entry, is_new] = tables_.functions.try_emplace(key_);
  if (is_new)
    entry->second =
        make_function(name_of_class(method.owner), decode_text(method.name), decode_text(method.descriptor));
  return entry->second;
}

FunctionId Constants::make_function(const std::string& owner, const std::string& name,
                                    const std::string& descriptor) {
  if (name.empty()) return FunctionId::none;
  const bool is_kernel = descriptor == kKernelDescriptor;
  if (!is_kernel && descriptor != kNativeDescriptor && !owner.empty())
    return tables_.methods.method(owner, name, descriptor);
  return tables_.builder.function(Function{.name = tables_.builder.string(name),
                                           .module = tables_.builder.module(owner),
                                           .runtime = is_kernel ? RuntimeKind::kernel : RuntimeKind::native});
}

Frame Constants::make_frame(FunctionId function, uint32_t line, StringId type) {
  if (function == FunctionId::none)
    return tables_.builder.to_location({unknown_frame("the file lacks this method", RuntimeKind::java)})
        .frames[0];

  const Profile& profile = tables_.builder.profile();
  const std::string& description = profile[type];
  return {.function = function,
          .file = profile[function].file,
          .line = line,
          .kind = kind_named(description),
          .inlined = description == "Inlined"};
}

StackMaker::FrameId Constants::frame_of(const Traces::Step& step) {
  FunctionId& function = functions_[step.method];
  if (function == FunctionId::none) function = function_of(traces_.methods()[step.method]);
  StringId& kind = kinds_[step.kind];
  if (kind == StringId::none) kind = tables_.builder.string(decode_text(traces_.kinds()[step.kind]));
  StackMaker::FrameId& id = tables_.frames[{function, step.line, kind}];
  if (id == StackMaker::FrameId::none) id = tables_.stacks.add(make_frame(function, step.line, kind));
  return id;
}

StackId Constants::make_stack(const Traces::Trace& trace) {
  functions_.resize(traces_.methods().size());
  frames_.resize(traces_.steps().size());
  kinds_.resize(traces_.kinds().size());
  path_.clear();
  for (const uint32_t step : trace.steps) {
    if (frames_[step] == StackMaker::FrameId::none) frames_[step] = frame_of(traces_.steps()[step]);
    path_.push_back(frames_[step]);
  }
  return tables_.stacks.stack(
      path_, trace.is_cut ? tables_.stacks.truncated_root("deeper than JFR's stackdepth") : StackId::none);
}

}  // namespace hotline::jfr
