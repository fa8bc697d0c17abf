#include "runtimes/beam/terms/release.h"

#include <charconv>
#include <cstring>

#include "base/c_string.h"
#include "base/error.h"

namespace hotline::beam {
namespace {

constexpr Release kReleases[] = {
    // OTP, atom text is a binary, pids are permuted, pid number bits, reductions before group leader
    {25, false, false, 15, 16}, {26, false, true, 28, 16}, {27, false, true, 28, 8},
    {28, true, true, 28, 8},    {29, true, true, 28, 8},
};

constexpr std::string_view kBannerStart = "Erlang/OTP ";

// The format of the shell's first line: "Erlang/OTP 27%s [erts-15.2.7] ... [jit:ns%s]".
std::string_view find_banner(const ElfFile& elf) {
  constexpr size_t kMaxBanner = 512;
  // It is usually in .data, which is small and comes last.
  for (auto segment = elf.segments().rbegin(); segment != elf.segments().rend(); ++segment) {
    std::string_view rest = as_text(segment->bytes);
    while (const void* found = memmem(rest.data(), rest.size(), kBannerStart.data(), kBannerStart.size())) {
      rest.remove_prefix(static_cast<const char*>(found) - rest.data());
      const std::string_view text = c_string_in(as_bytes(rest.substr(0, kMaxBanner)));
      if (text.find(" [erts-") != std::string_view::npos) return text;
      rest.remove_prefix(kBannerStart.size());
    }
  }
  return {};
}

}  // namespace

// Every release exports the interface that NIFs link against.
bool is_emulator(const ElfFile& elf) { return elf.is_x86_64() && elf.find_export("enif_alloc_env"); }

const Release& release_of(const ElfFile& elf) {
  constexpr std::string_view kOutcome = "only its native frames are recorded";
  const std::string_view banner = find_banner(elf);
  int number = 0;
  if (!banner.empty())
    std::from_chars(banner.data() + kBannerStart.size(), banner.data() + banner.size(), number);
  if (number == 0) fail("this Erlang VM does not state its OTP release; {}", kOutcome);

  for (const Release& release : kReleases) {
    if (release.number != number) continue;
    if (banner.find("[jit") == std::string_view::npos) {
      fail("this Erlang/OTP {} runs without the JIT; {}. Use a build whose banner shows [jit:ns]", number,
           kOutcome);
    }
    if (banner.find("[jit:ns") == std::string_view::npos) {
      fail(
          "the JIT of this Erlang/OTP {} does not use the native stack; {}. Use a build whose banner shows "
          "[jit:ns]",
          number, kOutcome);
    }
    return release;
  }
  fail("Erlang/OTP {} is not a release that Hotline knows ({} to {}); {}", number, kReleases[0].number,
       std::end(kReleases)[-1].number, kOutcome);
}

}  // namespace hotline::beam
