#pragma once

#include "formats/common/stack_maker.h"
#include "formats/perf_script/syntax.h"

namespace hotline::perf_script {

// The frames of the sample that is being read. Most lines recur, so each is parsed once.
class Frames {
 public:
  explicit Frames(ProfileBuilder& builder) : builder_(builder), maker_(builder) {}

  bool empty() const { return path_.empty(); }
  void clear() { path_.clear(); }
  // False unless add_frame() has had that line.
  bool add_known_frame(std::string_view line);
  // Each is false for a line of another kind.
  bool add_frame(std::string_view line);
  bool add_source(std::string_view line);
  // Whether the last frame lacks the module that the others have.
  bool ends_in_part_of_a_frame() const;

  StackId take_stack(bool has_callers);

 private:
  struct Entry {
    FrameLine frame;
    SourceLine source;
    StackMaker::FrameId alone{};
    StackMaker::FrameId inlined{};
  };

  void push(uint32_t entry);
  Frame frame_of(const Entry& entry, std::string_view module);

  ProfileBuilder& builder_;
  StackMaker maker_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string_view, uint32_t> by_line_;
  absl::flat_hash_map<std::pair<uint32_t, std::string_view>, uint32_t> with_source_;
  std::vector<uint32_t> path_;  // Innermost first.
  std::vector<StackMaker::FrameId> ids_;
  StackId without_callers_{};
};

}  // namespace hotline::perf_script
