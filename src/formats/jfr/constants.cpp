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
Id Constants::cached(const Record& record, size_t field, Make make) {
  static const char kUse = 0;  // One constant could be asked for as several things.
  if (field == Type::kNoField) return {};
  const Type* type = record.type().fields[field].type;
  const std::tuple<const Type*, uint64_t, const void*> key{type, record.number(field), &kUse};
  if (const auto found = ids_.find(key); found != ids_.end()) return Id{found->second};
  const std::optional<Record> constant = chunk_.constant(*type, record.number(field));
  const Id id = constant ? make(*constant) : Id{};
  ids_.emplace(key, index_of(id));
  return id;
}

StackId Constants::stack(const Record& event, size_t field) {
  return cached<StackId>(event, field, [&](const Record& trace) { return read_stack(trace); });
}

ThreadId Constants::thread(const Record& event, size_t field) {
  return cached<ThreadId>(event, field, [&](const Record& thread) {
    std::string name = chunk_.text(thread, "javaName");
    if (name.empty())
      name = thread.number("virtual") != 0 ? "[virtual threads]" : chunk_.text(thread, "osName");
    return tables_.threads.thread(process_, {.tid = static_cast<uint32_t>(thread.number("osThreadId")),
                                             .name = tables_.builder.string(name)});
  });
}

StringId Constants::class_name(const Record& event, size_t field) {
  return cached<StringId>(event, field, [&](const Record& type) {
    return tables_.builder.string(java::class_name(name_of_class(chunk_, type)));
  });
}

StringId Constants::text(const Record& event, size_t field) {
  return cached<StringId>(event, field, [&](const Record& constant) {
    return tables_.builder.string(chunk_.text(constant.type(), event.number(field)));
  });
}

FunctionId Constants::read_function(const Record& method) {
  const std::optional<Record> type = chunk_.follow(method, "type");
  const std::string owner = type ? name_of_class(chunk_, *type) : "";
  const std::string name = chunk_.text(method, "name");
  const std::string descriptor = chunk_.text(method, "descriptor");
  if (name.empty()) return FunctionId::none;
  const bool is_kernel = descriptor == kKernelDescriptor;
  if (!is_kernel && descriptor != kNativeDescriptor && !owner.empty())
    return tables_.methods.method(owner, name, descriptor);
  return tables_.builder.function(Function{.name = tables_.builder.string(name),
                                           .module = tables_.builder.module(owner),
                                           .runtime = is_kernel ? RuntimeKind::kernel : RuntimeKind::native});
}

Frame Constants::read_frame(const Record& frame) {
  const auto function = cached<FunctionId>(frame, frame.type().field("method"),
                                           [&](const Record& method) { return read_function(method); });
  if (function == FunctionId::none)
    return tables_.builder.to_location({unknown_frame("the file lacks this method", RuntimeKind::java)})
        .frames[0];
  const StringId description_id = text(frame, frame.type().field("type"));
  const Profile& profile = tables_.builder.profile();
  const std::string& description = profile[description_id];
  return {.function = function,
          .file = profile[function].file,
          .line = static_cast<uint32_t>(std::max(static_cast<int32_t>(frame.number("lineNumber")), 0)),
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
    StackMaker::FrameId& id = frames_[{frame.number(method), frame.number(line), frame.number(kind)}];
    if (id == StackMaker::FrameId::none) id = tables_.stacks.add(read_frame(frame));
    step = id;
  }
  const bool is_cut = trace.number("truncated") != 0;
  return tables_.stacks.stack(
      path_, is_cut ? tables_.stacks.truncated_root("deeper than JFR's stackdepth") : StackId::none);
}

}  // namespace hotline::jfr
