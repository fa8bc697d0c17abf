#pragma once

#include "runtimes/kit/traits.h"

// Includes point down this list:
//
//   .         finds the JVM, and walks its frames
//   threads/  their Java names, and the anchors that lead from native code back to Java
//   code/     generated code: its blobs, debug records and names
//   methods/  loaded methods, as their class files had them; and the objects that say where those were
//   vm/       the JVM's layouts, memory and flags, and when its addresses may have been reused

namespace hotline::hotspot {

// The HotSpot JVM of OpenJDK and its relatives, read from outside through its own structure tables.
RuntimeTraits traits();
RuntimeRules rules();

}  // namespace hotline::hotspot
