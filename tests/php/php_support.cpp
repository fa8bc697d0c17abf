#include "php_support.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sched.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.h"
#include "profile/recording.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {

std::string Php::program() const {
  return version == "8.2" ? find_program("php8.2") : runtime_program("php-" + version, "php");
}

Arguments Php::with_opcache() const {
  const Arguments settings = {"-d", "opcache.enable_cli=1", "-d", "opcache.file_update_protection=0"};
  if (version == "8.4") {  // Debian 13's, away from where it expects to be.
    return Arguments{"-d", "zend_extension=" + runtime_path("php-8.4") + "/usr/lib/php/20240924/opcache.so"} +
           settings;
  }
  if (version.starts_with("8.4-"))
    return Arguments{"-d", "zend_extension=" + runtime_path("php-" + version) + "/lib/opcache.so"} + settings;
  return version >= "8.5" ? settings : Arguments{"-d", "zend_extension=opcache"} + settings;
}

std::vector<Php> php_versions() {
  std::vector<Php> all = {{"7.4"}, {"8.0"}, {"8.1"}, {"8.2"}, {"8.4"}, {"8.5"}};
  if (const Php rare{"8.3"}; !rare.program().empty()) all.push_back(rare);
  if (std::getenv("HOTLINE_EVERY_PHP") != nullptr) all.insert(all.end(), {kThreadSafePhp, kCallVmPhp});
  return all;
}

void EachPhp::SetUp() {
  if (GetParam().program().empty())
    GTEST_SKIP() << "PHP " << GetParam() << " is absent; ./dev runtimes fetches it";
}

std::string php_test_name(const ::testing::TestParamInfo<Php>& info) {
  return absl::StrReplaceAll(info.param.version, {{".", "_"}, {"-", "_"}});
}

std::ostream& operator<<(std::ostream& out, const Php& php) { return out << php.version; }

PhpScratch::PhpScratch() {
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/php/programs")))
    copy(file.path());
  for (const std::string letter : {"a", "b"})
    write("page_" + letter + ".php", absl::StrReplaceAll(read("page.php"), {{"_X", "_" + letter}}));
}

Result record_gated(const PhpScratch& scratch, const Arguments& record, const Arguments& command,
                    const RunOptions& options) {
  const std::string gate = scratch.path("gate");
  mkfifo(gate.c_str(), 0644);
  const Child php(command, options);
  php.wait_for("at the gate");
  Child recorder(hotline_command(record + Arguments{"-p", php.pid_text()}), options);
  recorder.wait_for("Ctrl-C ends it");
  close(open(gate.c_str(), O_WRONLY | O_CLOEXEC));
  php.wait_for("at the end");
  recorder.signal(SIGINT);
  return recorder.finish();
}

Result record_php(const PhpScratch& scratch, const Php& php, const Arguments& script, const PhpRun& how) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  const Arguments php_command =
      Arguments{"taskset", "-c", std::to_string(cpus.back()), php.program(), "-n"} + how.php_options;
  const Arguments record = Arguments{"record", "-o", scratch.profile()} + how.record_options;
  const RunOptions options{
      .directory = scratch.path(), .ordinary_user = how.ordinary_user, .cpu = cpus.front()};
  Result result =
      how.gated ? record_gated(scratch, record,
                               php_command + Arguments{"-d", "auto_prepend_file=gate.php"} + script, options)
                : run_hotline(record + Arguments{"--"} + php_command + script, options);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  return result;
}

std::string marked_line(const std::string& file, const std::string& marker) {
  return fmt::format(R"({}:{}\))", file, line_of("tests/php/programs/" + file, "// " + marker));
}

double self_share(const std::string& profile, const std::string& key, const std::string& name_pattern) {
  const auto report = nlohmann::json::parse(run_hotline({"report", profile, "--by", key, "--json"}).out);
  double self = 0;
  for (const auto& row : report["rows"]) {
    if (RE2::PartialMatch(row["name"].get<std::string>(), name_pattern)) self += row["self"].get<double>();
  }
  return 100 * self / report["total"].get<double>();
}

std::vector<CodeRange> read_map(const Arguments& options) {
  const Result result = run_hotline(Arguments{"map"} + options);
  EXPECT_EQ(result.status, 0) << result.err;
  std::vector<CodeRange> ranges;
  std::istringstream lines(result.out);
  for (CodeRange range; lines >> std::hex >> range.start >> range.size >> range.name;)
    ranges.push_back(range);
  return ranges;
}

double share_by_address(const std::string& profile, const Php& php, const std::string& handler_pattern) {
  std::vector<CodeRange> ranges = read_map({"-e", php.program()});
  const RE2 pattern(handler_pattern);
  std::erase_if(ranges, [&](const CodeRange& each) { return !RE2::PartialMatch(each.name, pattern); });
  const Profile read = read_recording(as_bytes(read_file(profile, size_t{1} << 30).value_or(""))).profile;
  int64_t inside = 0, total = 0;
  for (const Sample& sample : read.samples) {
    uint64_t address = 0;
    for (StackId id = sample.stack; id != StackId{} && address == 0; id = read[id].caller)
      address = read[read[id].location].address;
    const auto holds = [&](const CodeRange& each) { return address - each.start < each.size; };
    inside += std::ranges::any_of(ranges, holds) ? sample.weight : 0;
    total += sample.weight;
  }
  return 100 * static_cast<double>(inside) / static_cast<double>(total);
}

}  // namespace hotline::testing
