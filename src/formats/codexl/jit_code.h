#pragma once

#include <filesystem>

#include "formats/codexl/block.h"
#include "formats/codexl/logged_names.h"
#include "formats/common/format.h"

namespace hotline::codexl {

// A block of code at its run-time address, with what the log and the block's own file say of it.
struct Code {
  uint64_t start = 0;
  uint64_t size = 0;
  const LogRecord* load = nullptr;  // Null without a log.
};

// A .jcl with the .jnc files beside it, or one .jnc with the log beside it, if there is one.
class JitCode {
 public:
  static bool recognises(Bytes bytes) { return is_log(bytes) || is_block(bytes); }
  explicit JitCode(const Input& input);
  JitCode(const JitCode&) = delete;
  JitCode& operator=(const JitCode&) = delete;

  // Of a log, these two speak of the code that was there at its end.
  SiteFrames frames_at(uint64_t address);
  std::vector<CodeRange> ranges();

  // Null if the file that was opened is a .jnc.
  const Log* opened_log() const { return opened_block_ ? nullptr : &log_; }
  std::vector<Code> all_code() const;
  // Empty if its file is missing.
  const Block& block_of(const Code& code);
  SiteFrames frames_of(const Code& code, const Entry& entry);
  std::shared_ptr<const SiteFunction> function_of(const Code& code, MethodId id);
  SiteFrame outermost_frame(const Code& code);
  const LoggedNames& names() const { return names_; }

  // The first that was found so far, in the file opened or in a block that it names.
  const std::string& damage() const { return damage_; }

 private:
  Log find_log(const Input& input) const;
  void replay_log();
  const Code* code_at(uint64_t address) const;
  const LogRecord* load_of_method(const Code& code, MethodId id, const Method& method);

  std::filesystem::path folder_;
  std::optional<Block> opened_block_;
  Log log_;
  LoggedNames names_;
  std::string damage_;
  Code opened_code_;
  std::map<uint64_t, Code> methods_;                     // By start; they never overlap.
  std::map<std::pair<uint64_t, uint64_t>, Code> stubs_;  // By start and size; one may lie inside another.
  std::multimap<std::pair<std::string, std::string>, const LogRecord*> loads_by_name_and_file_;
  std::map<const LogRecord*, Block> blocks_;
  std::map<std::pair<const LogRecord*, MethodId>, std::shared_ptr<const SiteFunction>> functions_;
};

}  // namespace hotline::codexl
