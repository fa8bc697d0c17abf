#include "cli/command_line.h"

#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/text.h"

namespace hotline {
namespace {

// CLI11 takes "[a,b]", "{}" and "%%" for lists, so such a word is given an end that no argument can have.
std::string shielded(std::string word) {
  if (word.ends_with(']') || word.ends_with("{}") || word.ends_with("%%")) word.push_back('\0');
  return word;
}

std::string unshielded(std::string word) {
  std::erase(word, '\0');
  return word;
}

// CLI11 would read "010" as octal.
std::string without_leading_zeros(std::string number) {
  while (number.size() > 1 && number[0] == '0') number.erase(0, 1);
  return number;
}

}  // namespace

Command::Command(CLI::App& app) : app_(app), description_{app.get_name(), app.get_description()} {}

void Command::describe(const std::string& names, OptionDescription option) {
  if (names.starts_with('-')) option.names = absl::StrSplit(names, ',');
  description_.options.push_back(std::move(option));
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  describe(names, {.help = help});
  app_.add_flag(names, value, help);
}

template <typename T>
void Command::option(const std::string& names, const std::string& value_name, T& value,
                     const std::string& help) {
  describe(names, {.value_name = value_name, .help = help});
  CLI::Option* option = app_.add_option(names, value, help)->type_name(value_name)->transform(unshielded);
  if constexpr (std::is_same_v<T, uint32_t> || std::is_same_v<T, std::optional<uint32_t>>) {
    option->transform(without_leading_zeros);
  }
  if (!option->nonpositional()) return;
  option->allow_extra_args(false);
}

#define HOTLINE_OPTION_TYPE(...) \
  template void Command::option(const std::string&, const std::string&, __VA_ARGS__&, const std::string&)
HOTLINE_OPTION_TYPE(std::string);
HOTLINE_OPTION_TYPE(uint32_t);
HOTLINE_OPTION_TYPE(double);
HOTLINE_OPTION_TYPE(std::optional<std::string>);
HOTLINE_OPTION_TYPE(std::optional<uint32_t>);
HOTLINE_OPTION_TYPE(std::optional<double>);
HOTLINE_OPTION_TYPE(std::vector<std::string>);

void Command::choice(const std::string& names, const std::string& value_name, std::string& value,
                     const std::vector<std::string>& choices, const std::string& help) {
  describe(names, {.value_name = value_name, .help = help, .choices = choices});
  app_.add_option(names, value, help)->type_name(value_name)->check(CLI::IsMember(choices));
}

void Command::program(std::vector<std::string>& words) {
  option("command", "COMMAND", words, "The command to run, after --");
  program_ = &words;
}

// CLI11 must not see these words: it would take the program's "-o" for ours.
size_t Command::take_program(std::span<char*> arguments) {
  if (program_ == nullptr) return 0;
  const auto takes_value = [&](std::string_view word) {
    return std::ranges::any_of(description_.options, [&](const OptionDescription& option) {
      return !option.value_name.empty() && std::ranges::count(option.names, word) != 0;
    });
  };
  for (size_t next = 0; next < arguments.size(); next += takes_value(arguments[next]) ? 2 : 1) {
    const std::string_view word = arguments[next];
    if (takes_value(word) && next + 1 < arguments.size() && arguments[next + 1] == std::string_view("--")) {
      fail_usage("{} needs a value; see 'hotline {} --help'", word, description_.name);
    }
    if (word.starts_with('-') && word != "--") continue;
    program_->assign(arguments.begin() + next + (word == "--" ? 1 : 0), arguments.end());
    return arguments.size() - next;
  }
  return 0;
}

void Command::require(const std::string& name) { app_.get_option(name)->required(); }

void Command::example(const std::string& command, const std::string& what_it_does) {
  description_.examples.emplace_back(command, what_it_does);
  const std::string earlier = app_.get_footer();
  app_.footer(
      fmt::format("{}\n  {}\n      {}", earlier.empty() ? "Examples:" : earlier, command, what_it_does));
}

CommandLine::CommandLine()
    : app_(std::make_unique<CLI::App>("Hotline tells you which source line your program's time goes to.",
                                      "hotline")) {
  app_->set_version_flag("--version", "hotline " HOTLINE_VERSION);
  app_->require_subcommand(0, 1);
}

CommandLine::~CommandLine() = default;

Command& CommandLine::add(const std::string& name, const std::string& summary) {
  return *commands_.emplace_back(std::make_unique<Command>(*app_->add_subcommand(name, summary)));
}

std::vector<CommandDescription> CommandLine::describe() const {
  std::vector<CommandDescription> descriptions;
  descriptions.reserve(commands_.size());
  for (const auto& command : commands_) descriptions.push_back(command->description_);
  return descriptions;
}

int CommandLine::run(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  const auto found =
      std::ranges::find_if(commands_, [&](const auto& each) { return each->description_.name == name; });
  Command* const command = found != commands_.end() ? found->get() : nullptr;
  if (command != nullptr) argc -= command->take_program({argv + 2, argv + argc});
  if (command == nullptr && argc > 1 && (!name.starts_with('-') || name == "--")) {
    fail_usage("there is no command '{}'; 'hotline --help' lists them", name);
  }
  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) last_first.push_back(shielded(argv[i]));
  try {
    app_->parse(last_first);
  } catch (const CLI::Success& help_or_version) {
    return app_->exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    fail_usage("{}; see 'hotline {}--help'", error.what(),
               command != nullptr ? fmt::format("{} ", name) : "");
  }
  if (command != nullptr) return command->action_();
  std::fputs(app_->help().c_str(), stderr);
  return kUsage;
}

}  // namespace hotline
