#pragma once

namespace hotline::testing {

#ifdef __SANITIZE_THREAD__
inline constexpr bool kIsTsan = true;
#else
inline constexpr bool kIsTsan = false;
#endif

// For a test in which the recorder must read a process within milliseconds. A sanitizer makes it too slow for
// that, so while this lives the plain build records. The replays take the same code through the sanitizers.
class RacesAProcess {
 public:
  enum class LostUnder { any_sanitizer, tsan };

  explicit RacesAProcess(LostUnder lost = LostUnder::any_sanitizer) {
    is_racing = lost == LostUnder::any_sanitizer || kIsTsan;
  }
  RacesAProcess(const RacesAProcess&) = delete;
  RacesAProcess& operator=(const RacesAProcess&) = delete;
  ~RacesAProcess() { is_racing = false; }

  static inline bool is_racing = false;
};

}  // namespace hotline::testing
