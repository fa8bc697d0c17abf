#include "pipeline/shared_state.h"

#include <algorithm>

namespace hotline {

void SharedState::note(std::string text) {
  if (notes.size() == kMaxNotes || std::find(notes.begin(), notes.end(), text) != notes.end()) return;
  collector.batch().notes.push_back(text);
  notes.push_back(std::move(text));
}

}  // namespace hotline
