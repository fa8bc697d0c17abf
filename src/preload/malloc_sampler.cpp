#include "preload/malloc_sampler.h"

#include <absl/strings/str_split.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"
#include "capture/malloc/protocol.h"
#include "preload/agent_files.h"

namespace hotline {
namespace {

// The program holds the sampler itself, so that it is always of the same build.
HOTLINE_EMBEDDED(malloc_sampler)
HOTLINE_EMBEDDED(empty_32_bit_library)

// A 32-bit program's loader would complain of the sampler. glibc's puts the processor's name in the place of
// this word (sysdeps/x86/cpu-features.c), so each kind gets its own file; musl's takes the word as it is.
constexpr const char* kPlatform = "${PLATFORM}";
constexpr const char* kPlatforms64[] = {"x86_64", "haswell", "xeon_phi", kPlatform};
constexpr const char* kPlatforms32[] = {"i686", "i586"};
constexpr std::string_view kLinkPrefix = "hotline-malloc-for-";

std::string link_name(const char* platform) { return fmt::format("{}{}", kLinkPrefix, platform); }

// LD_PRELOAD has no way to quote, and root's command may become any user.
std::filesystem::path choose_parent() {
  const std::filesystem::path parent = temporary_parent();
  const bool suits = parent.string().find_first_of(" :$") == std::string::npos &&
                     std::filesystem::is_directory(parent) && (geteuid() != 0 || anyone_can_enter(parent));
  return suits ? parent : "/tmp";
}

// It outlasts us, or each program that a daemon starts later would get the loader's complaint.
std::filesystem::path make_sampler_folder() {
  const std::filesystem::path parent = choose_parent();
  TemporaryFolder temporary(parent, "hotline-record");
  const std::filesystem::path folder = temporary.path;
  if (is_noexec(folder)) {
    std::filesystem::create_symlink(find_agents(temporary) / malloc_link::kLibrary,
                                    folder / malloc_link::kLibrary);
  } else {
    write_for_all(folder / malloc_link::kLibrary, malloc_sampler());
  }
  for (const char* platform : kPlatforms64)
    std::filesystem::create_symlink(malloc_link::kLibrary, folder / link_name(platform));
  for (const char* platform : kPlatforms32)
    write_for_all(folder / link_name(platform), empty_32_bit_library());
  auto lasting = make_lasting(temporary, "malloc", std::hash<std::string_view>()(malloc_sampler()));
  if (lasting == folder) chmod(std::exchange(temporary.path, {}).c_str(), 0755);
  return lasting;
}

}  // namespace

void preload_malloc_sampler(Launch& launch, const std::string& lobby) {
  // First, so that it goes on to an allocator that the user has preloaded.
  std::string list = make_sampler_folder() / link_name(kPlatform);
  for (const absl::string_view other :
       absl::StrSplit(launch.environment["LD_PRELOAD"], absl::ByAnyChar(": "), absl::SkipEmpty())) {
    if (!base_name(std::string(other)).starts_with(kLinkPrefix)) append_to(list, ':', std::string(other));
  }
  launch.environment["LD_PRELOAD"] = list;
  launch.environment[malloc_link::kLobbyVariable] = lobby;
  allow_preloading(launch);
}

}  // namespace hotline
