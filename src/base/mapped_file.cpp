#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>
#include <mutex>

#include "base/address.h"
#include "base/error.h"
#include "base/file_time.h"
#include "base/files.h"

namespace hotline {
namespace {

constexpr off_t kLargestCopiedFile = 512 << 10;

// Touching a mapped page past a file's new end raises SIGBUS. The file is not ours, so that must not end us.
void replace_lost_page(int signal_number, siginfo_t* info, void* /*context*/) {
  auto* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(info->si_addr) & ~(kPageSize - 1));
  if (info->si_code != BUS_ADRERR || mmap(page, kPageSize, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    std::signal(signal_number, SIG_DFL);
    raise(signal_number);
  }
}

void survive_shrinking_files() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    action.sa_sigaction = replace_lost_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
  });
}

}  // namespace

MappedFile MappedFile::open(const std::string& path) {
  UniqueFd fd(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!fd) fail_errno("cannot open {}", path);
  return {std::move(fd), path};
}

MappedFile MappedFile::from_bytes(std::string bytes) {
  MappedFile file;
  file.copy_ = std::move(bytes);
  return file;
}

MappedFile::MappedFile(UniqueFd fd, const std::string& name_for_errors) {
  if (fstat(fd.get(), &status_) != 0) fail_errno("cannot read {}", name_for_errors);
  if (S_ISCHR(status_.st_mode) && name_for_errors != "-")
    fail("cannot read {}: it is a device", name_for_errors);
  if (!S_ISREG(status_.st_mode) || status_.st_size <= kLargestCopiedFile) {
    auto content = read_to_end(fd.get(), kMaxPipeSize);
    if (!content) fail_errno("cannot read {}", name_for_errors);
    copy_ = std::move(*content);
    return;
  }
  survive_shrinking_files();
  // Writable because libelf converts and relocates in place.
  void* start =
      mmap(nullptr, status_.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd.get(), 0);
  if (start == MAP_FAILED) fail_errno("cannot map {}", name_for_errors);
  mapped_ = {static_cast<const uint8_t*>(start), static_cast<size_t>(status_.st_size)};
  fd_ = std::move(fd);
}

MappedFile::MappedFile(MappedFile&& other) noexcept { *this = std::move(other); }

MappedFile& MappedFile::operator=(MappedFile&& other) noexcept {
  UniqueFd ours = std::exchange(fd_, std::move(other.fd_));
  other.fd_ = std::move(ours);
  std::swap(status_, other.status_);
  std::swap(mapped_, other.mapped_);
  std::swap(copy_, other.copy_);
  return *this;
}

MappedFile::~MappedFile() {
  if (!mapped_.empty()) munmap(const_cast<uint8_t*>(mapped_.data()), mapped_.size());
}

bool MappedFile::changed() const {
  struct stat now {};
  return fd_ && (fstat(fd_.get(), &now) != 0 || was_written_between(status_, now));
}

void MappedFile::release_prefix(size_t size) const {
  madvise(const_cast<uint8_t*>(mapped_.data()), std::min(size, mapped_.size()) & ~(kPageSize - 1),
          MADV_DONTNEED);
}

}  // namespace hotline
