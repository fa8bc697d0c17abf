#include "formats/frozen/freezer.h"

#include <zstd.h>

#include "capture/kernel_names.h"
#include "capture/wire_codec.h"
#include "formats/frozen/entries.h"
#include "process/image_search.h"

namespace hotline {

using frozen::put;
using frozen::Tag;

std::string& Freezer::entries() {
  constexpr size_t kPieceSize = 4 << 20;
  if (pieces_.back().size() > kPieceSize) {
    size_ += pieces_.back().size();
    pieces_.emplace_back();
  }
  return pieces_.back();
}

void Freezer::begin(const Input& input) {
  if (depth_++ != 0) return;
  // The rest of the limit is for the step that passes this.
  is_full_ |= size_ > frozen::kMostBytes / 2;
  if (is_full_) return;
  ++step_;
  if (const auto* timed = std::get_if<TimedEvent>(&input)) {
    put(entries(), Tag::event, timed->time, timed->event->index());
    std::visit([&](const auto& event) { frozen::put_fields(entries(), event); }, *timed->event);
  } else if (const auto* call = std::get_if<Call>(&input)) {
    put(entries(), Tag::call, call->to, call->argument);
  } else {
    const Snapshot& snapshot = *std::get<const Snapshot*>(input);
    put(entries(), Tag::snapshot, snapshot.weight, snapshot.trigger, snapshot.block, to_wire(snapshot));
    for (size_t i = 0; i < snapshot.kernel_frames.size(); ++i)
      kernel_addresses_.insert(snapshot.kernel_frames[i] - (i == 0 ? 0 : 1));
  }
}

void Freezer::keep(const std::string& question, std::string_view answer) {
  if (!is_listening()) return;
  Known& known = known_[question];
  known.asks_in_step = std::exchange(known.step, step_) == step_ ? known.asks_in_step + 1 : 0;
  if (known.answer == answer) return;
  known.answer = answer;
  put(entries(), Tag::answer, question, known.asks_in_step, answer);
}

Nanoseconds Freezer::now(clockid_t clock) {
  const Nanoseconds time = Machine::now(clock);
  std::string answer;
  put(answer, time);
  keep(frozen::clock_question(clock), answer);
  return time;
}

size_t Freezer::read_memory(uint32_t tid, Address address, std::span<uint8_t> out) {
  if (!is_listening() || out.empty()) return Machine::read_memory(tid, address, out);
  const size_t skipped = address % kPageSize;
  pages_.resize((skipped + out.size() + kPageSize - 1) / kPageSize * kPageSize);
  const Bytes read(pages_.data(), Machine::read_memory(tid, address - skipped, pages_));
  // An empty answer marks the first page that could not be read.
  for (size_t at = 0; at <= read.size() && at < pages_.size(); at += kPageSize)
    keep(frozen::page_question(tid, address - skipped + at), as_text(slice(read, at, kPageSize)));
  const size_t size = std::min(out.size(), read.size() - std::min(read.size(), skipped));
  std::copy_n(pages_.data() + skipped, size, out.begin());
  return size;
}

std::string Freezer::ask(const std::string& question, const std::function<std::string()>& find_out) {
  std::string answer = find_out();
  keep(question, answer);
  return answer;
}

FoundImage Freezer::ask_for_image(const std::string& question, const std::function<FoundImage()>& search) {
  // A replay does not search, so what the search asks is no part of the step.
  const int depth = std::exchange(depth_, 0);
  FoundImage found = search();
  depth_ = depth;
  if (!is_listening()) return found;
  size_t number = 0;
  std::string why_missing = found.why_missing;
  if (found.elf) {
    const auto known =
        std::ranges::find_if(binaries_, [&](const auto& each) { return is_same_build(*each, *found.elf); });
    number = known - binaries_.begin() + 1;
    if (known == binaries_.end() && size_ + found.elf->file().bytes().size() > frozen::kMostBytes * 3 / 4) {
      number = 0;
      why_missing = "it was too large to freeze";
    } else if (known == binaries_.end()) {
      binaries_.push_back(found.elf);
      size_ += found.elf->file().bytes().size();
    }
  }
  std::string answer;
  put(answer, number, found.is_generated_code, found.has_debug_file, why_missing);
  keep(question, answer);
  return found;
}

std::string Freezer::save(const Header& header, bool measures_memory) {
  if (measures_memory) put(entries(), Tag::answer, frozen::kMemoryQuestion, 0, std::string_view("yes"));
  KernelNames kernel;
  for (const Address address : kernel_addresses_)
    put(entries(), Tag::answer, frozen::kernel_question(address), 0, kernel.name(address));
  put(entries(), Tag::header);
  frozen::put_fields(entries(), header);

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_checksumFlag, 1);
  std::string file(frozen::kMagic);
  std::string block(ZSTD_CStreamOutSize(), '\0');
  const auto add = [&](std::string_view plain, ZSTD_EndDirective how = ZSTD_e_continue) {
    ZSTD_inBuffer in{plain.data(), plain.size(), 0};
    for (size_t left = 1; in.pos < in.size || (how == ZSTD_e_end && left != 0);) {
      ZSTD_outBuffer out{block.data(), block.size(), 0};
      left = ZSTD_compressStream2(compressor.get(), &out, &in, how);
      if (ZSTD_isError(left)) fail("cannot compress the frozen run: {}", ZSTD_getErrorName(left));
      file.append(block, 0, out.pos);
    }
  };
  for (const auto& binary : binaries_) {
    std::string head;
    put(head, Tag::binary, binary->path(), binary->file().bytes().size());
    add(head);
    add(as_text(binary->file().bytes()));
  }
  for (const std::string& piece : pieces_) add(piece);
  add({}, ZSTD_e_end);
  return file;
}

}  // namespace hotline
