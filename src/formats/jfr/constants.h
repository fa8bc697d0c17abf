#pragma once

#include "formats/common/imported.h"
#include "formats/common/stack_maker.h"
#include "formats/jfr/traces.h"

namespace hotline::jfr {

// The Java methods of a whole file. Overloads get their parameters, as in a recording, once all are known.
class Methods {
 public:
  explicit Methods(ProfileBuilder& builder) : builder_(builder) {}

  FunctionId method(const std::string& class_name, const std::string& name, const std::string& descriptor);
  void name_overloads();
  bool empty() const { return overloads_.empty(); }

 private:
  ProfileBuilder& builder_;
  // By name, and then by parameters.
  absl::flat_hash_map<StringId, absl::flat_hash_map<std::string, FunctionId>> overloads_;
};

// What the rows of one profile have in common, across chunks.
struct Tables {
  ProfileBuilder builder;
  Methods methods{builder};
  StackMaker stacks{builder};
  ImportedThreads threads{builder.profile()};
  // Each chunk has its own keys for these, so they go by the bytes of class, name and descriptor,
  absl::flat_hash_map<std::string, FunctionId> functions;
  // and by function, line and type.
  absl::flat_hash_map<std::tuple<FunctionId, uint32_t, StringId>, StackMaker::FrameId> frames;
};

// Turns one chunk's constants into a profile's rows, as events come to use them.
class Constants {
 public:
  Constants(const Chunk& chunk, Traces& traces, Tables& tables, const Process& process)
      : chunk_(chunk), traces_(traces), tables_(tables), process_(process) {}

  // Each takes an event and one of its fields, and gives none for Type::kNoField.
  StackId stack(const Record& event, size_t field);
  ThreadId thread(const Record& event, size_t field);
  StringId class_name(const Record& event, size_t field);
  StringId state(const Record& event, size_t field);

 private:
  template <typename Id, typename Make>
  Id cached(absl::flat_hash_map<uint64_t, Id>& cache, const Record& record, size_t field, Make make);
  StackId make_stack(const Traces::Trace& trace);
  StackMaker::FrameId frame_of(const Traces::Step& step);
  Frame make_frame(FunctionId function, uint32_t line, StringId type);
  FunctionId function_of(const Traces::Method& method);
  FunctionId make_function(const std::string& owner, const std::string& name, const std::string& descriptor);

  const Chunk& chunk_;
  Traces& traces_;
  Tables& tables_;
  Process process_;
  template <typename Id>
  using Cache = absl::flat_hash_map<uint64_t, Id>;
  Cache<StackId> stacks_;
  Cache<ThreadId> threads_;
  Cache<StringId> class_names_;
  Cache<StringId> states_;
  // By the numbers in `traces_`; none until they are needed.
  std::vector<FunctionId> functions_;
  std::vector<StackMaker::FrameId> frames_;
  std::vector<StringId> kinds_;
  std::string key_;
  std::vector<StackMaker::FrameId> path_;
};

}  // namespace hotline::jfr
