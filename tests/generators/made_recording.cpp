// Writes a recording whose every sample a test of the page spells out, as Made in web/tests/cases.ts.
// usage: made_recording FILE <DESCRIPTION.json

#include <filesystem>
#include <iostream>

#include "profile/labels.h"
#include "profile/measure.h"
#include "report/made_profile.h"

namespace hotline::testing {
namespace {

Nanoseconds time_of(const nlohmann::json& event) { return std::llround(event.value("at", 0.0) * kSecond); }

WaitKind wait_named(const std::string& name) {
  auto wait = WaitKind::unknown;
  while (wait != WaitKind::other && wait_label(wait) != name) wait = WaitKind(static_cast<int>(wait) + 1);
  return wait;
}

void write_made_recording(const nlohmann::json& description, const std::string& path) {
  MadeProfile made;
  Profile& profile = made.profile();
  profile.header = {.event = "cpu-clock", .period = kMillisecond};
  profile.duration = std::llround(description.value("seconds", 0.0) * kSecond);
  std::map<std::string, ThreadId> threads;
  for (const nlohmann::json& each : description.at("samples")) {
    const std::string name = each.value("thread", "main");
    if (!threads.contains(name)) threads.emplace(name, made.thread(1, "app", threads.size() + 1, name));
    Sample sample{.time = time_of(each), .thread = threads[name]};
    if (each.contains("wait")) {
      sample.state = ThreadState::waiting;
      sample.wait = wait_named(each["wait"]);
      profile.header.wall = true;
    }
    made.add(each.at("stack"), each.at("weight"), sample);
    if (!each.contains("measure")) continue;
    profile.samples.back().label = made.builder().string(each.value("class", ""));
    measure_named(profile, each["measure"].get<std::string>(), "bytes")
        .samples.push_back(profile.samples.back());
    profile.samples.pop_back();
  }
  for (const nlohmann::json& each : description.value("marks", nlohmann::json::array()))
    profile.marks.push_back({time_of(each), {}, made.builder().string(each.value("text", ""))});
  for (const nlohmann::json& each : description.value("losses", nlohmann::json::array()))
    profile.losses.push_back({time_of(each), 1, made.builder().string(each.value("text", ""))});
  std::filesystem::copy_file(made.save(), path, std::filesystem::copy_options::overwrite_existing);
}

}  // namespace
}  // namespace hotline::testing

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  hotline::testing::write_made_recording(nlohmann::json::parse(std::cin), argv[1]);
}
