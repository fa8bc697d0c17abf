#pragma once

namespace hotline {

// Asks for huge pages for the main thread's heap. Sampling wakes with cold caches and probes large tables, so
// much of its time would go to page tables and page faults.
void prefer_huge_pages();

}  // namespace hotline
