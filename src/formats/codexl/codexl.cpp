#include "formats/codexl/codexl.h"

#include "binary/address_queries.h"
#include "formats/codexl/dump.h"

namespace hotline {
namespace {

ReadResult refuse_to_read(const Input& /*input*/, const OpenOptions& /*options*/) {
  fail("CodeXL's .jnc and .jcl files hold no samples; use 'hotline dump', 'symbolize -e' or 'map -e'");
}

}  // namespace

const Format kCodeXlFormat{"CodeXL .jnc and .jcl", codexl::JitCode::recognises, refuse_to_read, codexl::dump};

bool answer_codexl_addresses(const std::vector<std::string>& addresses, const Input& input) {
  codexl::JitCode jit(input);
  const bool all_addresses = answer_addresses(addresses, [&](std::span<const uint64_t> numbers) {
    std::vector<SiteFrames> answers;
    for (const uint64_t address : numbers) answers.push_back(jit.frames_at(address));
    return answers;
  });
  if (!jit.damage().empty()) fail("{}: {}", input.path, jit.damage());
  return all_addresses;
}

CodeXlMap read_codexl_map(const Input& input) {
  codexl::JitCode jit(input);
  return {jit.ranges(), jit.damage().empty() ? "" : fmt::format("{}: {}", input.path, jit.damage())};
}

}  // namespace hotline
