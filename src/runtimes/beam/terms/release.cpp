#include "runtimes/beam/terms/release.h"

#include "runtimes/kit/recognition.h"

namespace hotline::beam {
namespace {

constexpr Release kReleases[] = {
    // OTP, atom text is a binary, pids are permuted, pid number bits, reductions before group leader, flags
    // follow the stack top, the inner queue is counted
    {25, false, false, 15, 16, false, false}, {26, false, true, 28, 16, false, false},
    {27, false, true, 28, 8, true, true},     {28, true, true, 28, 8, true, true},
    {29, true, true, 28, 8, true, true},
};

// The format of the shell's first line, from its number on: "Erlang/OTP 27%s [erts-15.2.7] ... [jit:ns%s]".
std::string_view find_banner(const ElfFile& elf) {
  // It is usually in .data, which is small and comes last.
  for (auto segment = elf.segments().rbegin(); segment != elf.segments().rend(); ++segment) {
    if (const auto banner = kit::text_after(segment->bytes, "Erlang/OTP ", " [erts-")) return *banner;
  }
  return {};
}

}  // namespace

// Every release exports the interface that NIFs link against.
bool is_emulator(const ElfFile& elf) { return elf.is_x86_64() && elf.find_export("enif_alloc_env"); }

const Release& release_of(const ElfFile& elf) {
  constexpr std::string_view kOutcome = "only its native frames are recorded";
  const std::string_view banner = find_banner(elf);
  const int number = kit::Version::parse(banner).major;
  if (number < 0) fail("this Erlang VM does not state its OTP release; {}", kOutcome);
  const Release* release =
      kit::find_version(kReleases, {number}, [](const Release& row) { return kit::Version{row.number}; });
  if (release == nullptr) {
    fail("Erlang/OTP {} is not a release that Hotline knows ({} to {}); {}", number, kReleases[0].number,
         std::end(kReleases)[-1].number, kOutcome);
  }
  constexpr std::string_view kRemedy = "Use a build whose banner shows [jit:ns]";
  if (banner.find("[jit") == banner.npos)
    fail("this Erlang/OTP {} runs without the JIT; {}. {}", number, kOutcome, kRemedy);
  if (banner.find("[jit:ns") == banner.npos)
    fail("the JIT of this Erlang/OTP {} does not use the native stack; {}. {}", number, kOutcome, kRemedy);
  return *release;
}

}  // namespace hotline::beam
