#include "formats/viewers/timeline.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace hotline {

std::vector<ThreadSamples> samples_by_thread(const Profile& profile, std::string_view viewer) {
  std::vector<ThreadSamples> threads(profile.threads.size());
  for (const Sample& sample : profile.samples) {
    if (sample.weight < 0) fail("{} cannot show negative amounts; export to svg, pprof or folded", viewer);
    ThreadSamples& thread = threads[index_of(sample.thread)];
    thread.thread = sample.thread;
    thread.weight += sample.weight;
    thread.samples.push_back(sample);
  }
  std::ranges::stable_sort(threads, std::greater(), &ThreadSamples::weight);
  // Both viewers need a thread, even an empty one.
  while (threads.size() > 1 && threads.back().weight == 0) threads.pop_back();
  for (ThreadSamples& thread : threads) {
    if (!std::ranges::is_sorted(thread.samples, {}, &Sample::time))
      std::ranges::stable_sort(thread.samples, {}, &Sample::time);
  }
  return threads;
}

Nanoseconds time_of_unit(const Header& header) {
  return header.unit == "nanoseconds" ? 1 : header.unit == "samples" ? header.period : 0;
}

std::string json_text(std::string_view text) { return nlohmann::json(printable(text)).dump(); }

}  // namespace hotline
