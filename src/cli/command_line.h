#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/description.h"

namespace CLI {
class App;
}

namespace hotline {

enum ExitStatus { kSuccess = 0, kFailure = 1, kUsage = 2, kLimitExceeded = 3 };

inline constexpr const char* kDefaultRecording = "profile.hotline";

// One subcommand's options. A name without dashes is a positional argument.
class Command {
 public:
  explicit Command(CLI::App& app);

  // Values that options write to, and that last until the command has run.
  template <typename T>
  T& keep() {
    return *std::static_pointer_cast<T>(kept_.emplace_back(std::make_shared<T>()));
  }

  void flag(const std::string& names, bool& value, const std::string& help);
  // T is std::string, uint32_t or double, or an optional or a vector of one; a vector option may repeat.
  template <typename T>
  void option(const std::string& names, const std::string& value_name, T& value, const std::string& help);
  void choice(const std::string& names, const std::string& value_name, std::string& value,
              const std::vector<std::string>& choices, const std::string& help);
  // COMMAND, which is all that follows "--" or our options, word for word.
  void program(std::vector<std::string>& words);
  void require(const std::string& name);
  void example(const std::string& command, const std::string& what_it_does);
  // `action` returns the exit status, or throws.
  void on_run(std::function<int()> action) { action_ = std::move(action); }

 private:
  friend class CommandLine;

  void describe(const std::string& names, OptionDescription option);
  // Gives how many of the last `arguments` are not ours.
  size_t take_program(std::span<char*> arguments);

  CLI::App& app_;
  CommandDescription description_;
  std::vector<std::shared_ptr<void>> kept_;
  std::function<int()> action_;
  std::vector<std::string>* program_ = nullptr;
};

class CommandLine {
 public:
  CommandLine();
  ~CommandLine();

  Command& add(const std::string& name, const std::string& summary);
  std::vector<CommandDescription> describe() const;
  int run(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::vector<std::unique_ptr<Command>> commands_;
};

}  // namespace hotline
