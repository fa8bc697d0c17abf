#pragma once

#include <gtest/gtest.h>

#include "profile/site.h"
#include "support/arguments.h"
#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {

// One installed PHP: Debian's for "8.2", and otherwise that of `./dev runtimes`, such as "8.5" or "8.4-zts".
struct Php {
  std::string version;

  std::string program() const;  // Empty if it is not there.
  // The options that turn opcache on, for a PHP started with -n.
  Arguments with_opcache() const;
};

// Those of scripts/php_builds.sh. Both are thread-safe; the second has the call VM.
inline const Php kThreadSafePhp{"8.4-zts"};
inline const Php kCallVmPhp{"8.4-call"};

// No package has 8.3, so it is listed only where someone has put a build beside the others. The two above
// have tests of what is particular to them, and are listed only if HOTLINE_EVERY_PHP is set.
std::vector<Php> php_versions();

class EachPhp : public ::testing::TestWithParam<Php> {
 protected:
  void SetUp() override;
};
std::string php_test_name(const ::testing::TestParamInfo<Php>& info);
std::ostream& operator<<(std::ostream& out, const Php& php);

// A folder with copies of the workloads, which an ordinary user can read.
class PhpScratch : public Scratch {
 public:
  PhpScratch();
  std::string profile() const { return path("profile.hotline"); }
};

struct PhpRun {
  Arguments php_options;
  Arguments record_options;
  bool ordinary_user = false;
  bool gated = false;  // Attach before the script begins, and leave before its process ends: nothing races.
};

// Attaches to `command` while it is at the gate, and leaves when it is at the end; see gate.php.
Result record_gated(const PhpScratch& scratch, const Arguments& record, const Arguments& command,
                    const RunOptions& options);

// Records `script`, with the recorder and PHP on different cores: only then do late reads go wrong.
Result record_php(const PhpScratch& scratch, const Php& php, const Arguments& script, const PhpRun& how = {});

// "file.php:N\)" of a marked line of a workload, as a pattern for stacks exported by line.
std::string marked_line(const std::string& file, const std::string& marker);

// The percentage of all samples that `report --by KEY` gives as their own to rows whose name matches.
double self_share(const std::string& profile, const std::string& key, const std::string& name_pattern);

// What `hotline map` prints with `options`.
std::vector<CodeRange> read_map(const Arguments& options);
// The percentage of all samples that hit the code of the handlers whose name matches. No opline has a say in
// it.
double share_by_address(const std::string& profile, const Php& php, const std::string& handler_pattern);

}  // namespace hotline::testing
