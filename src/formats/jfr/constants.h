#pragma once

#include "formats/common/imported.h"
#include "formats/common/stack_maker.h"
#include "formats/jfr/chunk.h"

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
};

// Turns one chunk's constants into a profile's rows, as events come to use them.
class Constants {
 public:
  Constants(const Chunk& chunk, Tables& tables, const Process& process)
      : chunk_(chunk), tables_(tables), process_(process) {}

  // Each takes an event and one of its fields, and gives none for Type::kNoField.
  StackId stack(const Record& event, size_t field);
  ThreadId thread(const Record& event, size_t field);
  StringId class_name(const Record& event, size_t field);
  StringId text(const Record& event, size_t field);

 private:
  template <typename Id, typename Make>
  Id cached(const Record& record, size_t field, Make make);
  StackId read_stack(const Record& trace);
  Frame read_frame(const Record& frame);
  FunctionId read_function(const Record& method);

  const Chunk& chunk_;
  Tables& tables_;
  Process process_;
  absl::flat_hash_map<std::tuple<const Type*, uint64_t, const void*>, uint32_t> ids_;
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint64_t>, StackMaker::FrameId> frames_;
  std::vector<StackMaker::FrameId> path_;
};

}  // namespace hotline::jfr
