#pragma once

namespace hotline::pycount {

// Makes counted code show Python code its original bytecode, and positions within that. Tracebacks, dis,
// marshal and the libraries that pickle or compile functions then see no counters.
void disguise_counted_code();

}  // namespace hotline::pycount
