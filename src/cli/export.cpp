#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input_options.h"
#include "cli/output_names.h"
#include "formats/callgrind/write.h"
#include "formats/common/gzip.h"
#include "formats/folded/write.h"
#include "formats/pprof/write.h"
#include "formats/svg/write.h"
#include "formats/viewers/firefox.h"
#include "formats/viewers/speedscope.h"
#include "profile/memory.h"
#include "report/aggregate/noise.h"
#include "report/memory/class_frames.h"
#include "report/overview.h"
#include "report/own/restack.h"

namespace hotline {
namespace {

struct ExportOptions {
  InputOptions input;
  std::string format;
  std::vector<std::string> by;
  std::vector<std::string> base;
  std::string output = "-";
};

std::string format_for(std::string_view path) {
  if (const char* format = export_format_for(path)) return format;
  fail_usage(
      "say what to write: give --format, or -o with a name that ends in .svg, .json (Firefox), "
      ".speedscope.json, .pb.gz, .folded or .callgrind");
}

FoldedOptions folded_options(const std::vector<std::string>& keys) {
  FoldedOptions folded;
  for (const std::string& key : keys) {
    if (key == "line" || key == "own") {
      folded.lines = true;
    } else if (key == "process") {
      folded.process = true;
    } else if (key == "thread") {
      folded.thread = true;
    } else if (key == "task") {
      folded.task = true;
    } else if (key != "function" && key != "activity" && key != "class") {
      fail_usage(
          "export has no --by {}; choose function, line, own, activity, class, process, thread or task", key);
    }
  }
  return folded;
}

std::optional<Profile> restack_by(const Selection& selection, const std::vector<std::string>& keys) {
  Restacking how{.beneath_activity = std::ranges::count(keys, "activity") > 0};
  const bool wants_own = std::ranges::count(keys, "own") > 0;
  std::optional<Profile> profile;
  if (wants_own || how.beneath_activity) {
    const Attribution attribution(selection);
    if (wants_own) say(attribution.own().sentence());
    if (wants_own && attribution.own().any()) how.frames = Restacking::Frames::only_own;
    profile = restack(selection.profile, attribution, how);
  }
  if (std::ranges::count(keys, "class") > 0)
    add_class_frames(profile ? *profile : profile.emplace(selection.profile));
  return profile;
}

void check_destination(const ExportOptions& options) {
  if (options.format == "pprof" && options.output == "-" && isatty(STDOUT_FILENO) != 0) {
    fail_usage("pprof is a binary format; name a file with -o");
  }
  refuse_to_replace(options.input.files(), options.output);
  refuse_to_replace(options.base, options.output);
}

SvgOptions svg_options(const Selection& selection, const Selection* base, bool lines) {
  const Overview overview = overview_of(selection);
  SvgOptions svg{.captions = {overview.facts.front()}, .lines = lines};
  svg.captions.insert(svg.captions.end(), overview.warnings.begin(), overview.warnings.end());
  if (base == nullptr) return svg;
  svg.captions.insert(svg.captions.begin() + 1, "before: " + overview_of(*base).facts.front());
  svg.base = &base->profile;
  svg.base_scale = comparable_scale(base->profile, selection.profile);
  svg.variance_of = [](const Header& header, int64_t weight) {
    return static_cast<double>(variance_of(header, weight)) * variance_unit(header);
  };
  svg.is_noise = is_noise;
  return svg;
}

void write_export(const ExportOptions& options, const Selection& selection, const Selection* base) {
  const std::optional<Profile> restacked = restack_by(selection, options.by);
  const Profile& profile = restacked ? *restacked : selection.profile;
  const FoldedOptions by = folded_options(options.by);
  OutputFile file(options.output);
  const bool packs = options.output.ends_with(".gz") && options.format != "pprof";
  std::string plain;
  const TextSink sink = [&](std::string_view bytes) { packs ? void(plain += bytes) : file.write(bytes); };
  if (options.format == "folded") write_folded(profile, by, sink);
  if (options.format == "callgrind") write_callgrind(profile, sink);
  if (options.format == "pprof") sink(write_pprof(profile));
  if (options.format == "firefox") write_firefox(profile, sink);
  if (options.format == "speedscope") write_speedscope(profile, by.lines, sink);
  if (options.format == "svg") {
    SvgOptions svg = svg_options(selection, base, by.lines);
    const std::optional<Profile> restacked_base =
        base != nullptr ? restack_by(*base, options.by) : std::nullopt;
    if (restacked_base) svg.base = &*restacked_base;
    write_svg(profile, svg, sink);
  }
  if (packs) file.write(gzip(plain));
  file.publish(OutputFile::Earlier::replace);
  if (selection.filtered && profile.samples.empty()) say("no sample passes the filters");
  for (const std::string& warning : overview_of(selection).warnings) say(warning);
  for (const std::string& note : profile.notes) say(note);
  if (const Measure* allocations = find_measure(profile, kAllocMeasure);
      allocations != nullptr && !allocations->samples.empty() && options.format != "pprof") {
    say("this is the recording's time; --event alloc exports its allocations");
  }
}

int run_export(ExportOptions& options) {
  if (options.format.empty()) options.format = format_for(options.output);
  const FoldedOptions by = folded_options(options.by);
  if (options.format != "folded" && options.format != "pprof" && (by.process || by.thread || by.task)) {
    fail_usage(
        "only folded stacks take --by process, thread or task; choose with --process, --thread or --task");
  }
  if (!options.base.empty() && options.format != "svg")
    fail_usage("only svg can show a difference; leave out --base");
  check_destination(options);
  if (std::ranges::count(options.by, "class") > 0) options.input.ask_for_classes();
  if (by.lines) options.input.ask_for_lines();
  if (options.format == "pprof") options.input.ask_for_all_measures();
  // Those need times, and the noise in a difference of bytes depends on each sample's weight.
  if (options.format != "firefox" && options.format != "speedscope" && options.base.empty()) {
    const bool has_labels = options.format == "pprof";
    options.input.make_do_with(
        {.by_thread = has_labels || by.process || by.thread, .by_task = has_labels || by.task});
  }
  if (options.base.empty())
    return options.input.with_selection(
        [&](const Selection& selection) { write_export(options, selection, nullptr); });
  return options.input.with_selections(
      options.base, options.input.files(),
      [&](const Selection& before, const Selection& after) { write_export(options, after, &before); });
}

}  // namespace

void add_export_command(CommandLine& commands) {
  Command& command = commands.add("export", "Write a profile in a format that other tools read");
  auto& options = command.keep<ExportOptions>();
  command.choice("--format", "FORMAT", options.format,
                 {"svg", "firefox", "speedscope", "pprof", "folded", "callgrind"},
                 "What to write (default: what the name after -o says)");
  command.option("--by", "KEY", options.by,
                 "own keeps your own frames; line adds lines; class adds a last frame; activity, and in "
                 "folded stacks process, thread or task, "
                 "adds a first frame. May repeat");
  command.option("--base", "OLD", options.base,
                 "For svg: colour the graph by what changed since this profile");
  command.option("-o,--output", "OUT", options.output, "Where to write (default: standard output)");
  options.input.add_to(command);
  command.example("hotline export -o flames.svg", "a picture for a pull request");
  command.example("hotline export -o profile.json.gz", "a file for the Firefox Profiler");
  command.example("hotline export --format folded --by line", "one line for each stack, with source lines");
  command.example("hotline export -o cpu.pb.gz", "a file for 'go tool pprof'");
  command.on_run([&options] { return run_export(options); });
}

}  // namespace hotline
