#include "formats/frozen/frozen_run.h"

#include "formats/frozen/entries.h"
#include "process/image_search.h"

namespace hotline {
namespace {

template <size_t kKind = 0>
Event get_event(ByteReader& entries, uint64_t kind) {
  if constexpr (kKind == std::variant_size_v<Event>) {
    fail("an event is of the unknown kind {}", kind);
  } else {
    return kind == kKind ? frozen::get_fields<std::variant_alternative_t<kKind, Event>>(entries)
                         : get_event<kKind + 1>(entries, kind);
  }
}

}  // namespace

FrozenRun::FrozenRun(Bytes entries) {
  try {
    for (ByteReader reader(entries); !reader.at_end();) read_entry(reader);
  } catch (const Error& error) {
    damage_ = error.what();
  }
  for (auto& [question, answers] : answers_)
    std::ranges::stable_sort(answers.in_order, {}, [](const auto& each) { return each.first; });
}

void FrozenRun::read_entry(ByteReader& entries) {
  using frozen::Tag;
  const uint64_t tag = entries.u64();
  if (tag == index_of(Tag::event)) {
    const Nanoseconds time = entries.u64();
    steps_.emplace_back(FrozenEvent{time, get_event(entries, entries.u64())});
  } else if (tag == index_of(Tag::snapshot)) {
    FrozenSnapshot snapshot;
    frozen::get(entries, snapshot.weight, snapshot.trigger, snapshot.block, snapshot.wire);
    steps_.emplace_back(snapshot);
  } else if (tag == index_of(Tag::call)) {
    Journal::Call call;
    frozen::get(entries, call.to, call.argument);
    steps_.emplace_back(call);
  } else if (tag == index_of(Tag::answer)) {
    std::string question;
    Moment moment(steps_.size(), 0);
    std::string_view answer;
    frozen::get(entries, question, moment.second, answer);
    answers_[question].in_order.emplace_back(moment, answer);
  } else if (tag == index_of(Tag::binary)) {
    Binary binary;
    frozen::get(entries, binary.path, binary.bytes);
    binaries_.push_back(std::move(binary));
  } else if (tag == index_of(Tag::header)) {
    header_ = frozen::get_fields<Header>(entries);
  } else {
    fail("an entry has the unknown tag {}", tag);
  }
}

const FrozenRun::Step* FrozenRun::next_step() { return step_ < steps_.size() ? &steps_[step_++] : nullptr; }

std::string_view FrozenRun::answer_to(const std::string& question) {
  const auto found = answers_.find(question);
  if (found == answers_.end()) return {};
  auto& [in_order, last_asked] = found->second;
  last_asked = {step_, last_asked.first == step_ ? last_asked.second + 1 : 0};
  const auto later =
      std::ranges::upper_bound(in_order, last_asked, {}, [](const auto& each) { return each.first; });
  return (later == in_order.begin() ? later : later - 1)->second;
}

Nanoseconds FrozenRun::now(clockid_t clock) {
  const std::string_view answer = answer_to(frozen::clock_question(clock));
  return answer.size() == sizeof(Nanoseconds) ? ByteReader(as_bytes(answer)).u64() : 0;
}

size_t FrozenRun::read_memory(uint32_t tid, Address address, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size()) {
    const size_t skipped = (address + done) % kPageSize;
    const std::string_view page = answer_to(frozen::page_question(tid, address + done - skipped));
    if (page.size() != kPageSize) break;
    done += page.copy(reinterpret_cast<char*>(out.data() + done), out.size() - done, skipped);
  }
  return done;
}

std::string FrozenRun::ask(const std::string& question, const std::function<std::string()>& /*find_out*/) {
  return std::string(answer_to(question));
}

FoundImage FrozenRun::ask_for_image(const std::string& question,
                                    const std::function<FoundImage()>& /*search*/) {
  try {
    FoundImage found;
    size_t number = 0;
    ByteReader answer(as_bytes(answer_to(question)));
    frozen::get(answer, number, found.is_generated_code, found.has_debug_file, found.why_missing);
    if (number - 1 >= binaries_.size()) return found;
    Binary& binary = binaries_[number - 1];
    if (!binary.elf)
      binary.elf = std::make_shared<ElfFile>(MappedFile::from_bytes(std::string(binary.bytes)), binary.path);
    found.elf = binary.elf;
    return found;
  } catch (const Error&) {
    return {.why_missing = "the frozen run does not hold it"};
  }
}

}  // namespace hotline
