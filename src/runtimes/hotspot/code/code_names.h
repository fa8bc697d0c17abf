#pragma once

#include "runtimes/hotspot/code/code_cache.h"
#include "runtimes/hotspot/methods/methods.h"
#include "runtimes/hotspot/vm/settings.h"

namespace hotline::hotspot {

// What to call generated code.
class CodeNames {
 public:
  CodeNames(const Vm& vm, const Settings& settings, const Interpreter& interpreter, Methods& methods)
      : vm_(vm), settings_(settings), interpreter_(interpreter), methods_(methods) {}

  // Null if a method's name cannot be had.
  const Site* site_at(CodeAddress& spot, Address pc) {
    if (!spot.site) {
      if (SiteFrames frames = frames_at(spot, pc); !frames.empty()) spot.site.emplace(std::move(frames));
    }
    return spot.site ? &*spot.site : nullptr;
  }
  std::vector<CodeRange> code_map(const CodeHeaps& heaps);

 private:
  SiteFrames frames_at(const CodeAddress& spot, Address pc);
  SiteFrames method_frames(const CodeAddress& spot, Address pc);
  SiteFrames scope_frames(const Scopes& scopes, FrameKind kind);
  FrameKind compiler_of(const BlobHeader& blob) const;
  // The routines that share one blob, such as the array copies.
  std::vector<CodeRange> stubs_in(const BlobHeader& blob) const;
  const CodeRange* stub_at(Blob& blob, Address pc) const;

  const Vm& vm_;
  const Settings& settings_;
  const Interpreter& interpreter_;
  Methods& methods_;
};

}  // namespace hotline::hotspot
