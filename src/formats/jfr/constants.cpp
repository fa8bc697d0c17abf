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
std::string name_of_class(const Chunk& chunk, const Record& type) {
  const std::string name = chunk.text(type, "name");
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
  return cached(stacks_, event, field, [&](const Record& trace) { return read_stack(trace); });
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
    return tables_.builder.string(java::class_name(name_of_class(chunk_, type)));
  });
}

StringId Constants::text(Cache<StringId>& cache, const Record& record, size_t field) {
  return cached(cache, record, field, [&](const Record& constant) {
    return tables_.builder.string(decode_text(chunk_.encoded(constant.type(), record.number(field))));
  });
}

FunctionId Constants::read_function(const Record& method) {
  constexpr size_t kLongestKeyPart = 16 << 10;
  const std::optional<Record> type = chunk_.follow(method, "type");
  const std::string_view parts[] = {type ? chunk_.encoded(*type, "name") : "", chunk_.encoded(method, "name"),
                                    chunk_.encoded(method, "descriptor")};
  key_.clear();
  for (const std::string_view part : parts) key_.append(part.substr(0, kLongestKeyPart)).push_back(';');
  const auto [entry, is_new] = tables_.functions.try_emplace(key_);
  if (is_new)
    entry->second =
        make_function(type ? name_of_class(chunk_, *type) : "", decode_text(parts[1]), decode_text(parts[2]));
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

StackId Constants::read_stack(const Record& trace) {
  const size_t frames = trace.type().field("frames");
  if (frames == Type::kNoField || !trace.type().fields[frames].is_array) return StackId::none;
  const Type& frame_type = *trace.type().fields[frames].type;
  const size_t method = frame_type.field("method");
  const size_t line = frame_type.field("lineNumber");
  const size_t kind = frame_type.field("type");
  Cursor in = trace.at(frames);
  path_.resize(in.count());
  Record frame;
  for (StackMaker::FrameId& step : path_) {
    frame.read(in, frame_type);
    const FunctionId function =
        cached(functions_, frame, method, [&](const Record& each) { return read_function(each); });
    const uint32_t line_number = std::max(static_cast<int32_t>(frame.number(line)), 0);
    const StringId type = text(frame_types_, frame, kind);
    StackMaker::FrameId& id = tables_.frames[{function, line_number, type}];
    if (id == StackMaker::FrameId::none) id = tables_.stacks.add(make_frame(function, line_number, type));
    step = id;
  }
  const bool is_cut = trace.number("truncated") != 0;
  return tables_.stacks.stack(
      path_, is_cut ? tables_.stacks.truncated_root("deeper than JFR's stackdepth") : StackId::none);
}

}  // namespace hotline::jfr
