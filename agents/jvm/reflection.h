#pragma once

#include <jvmti.h>

namespace hotline::jvm {

// Keeps the members that we add to Object and Thread from reflection. Call it as each native method is bound.
void hide_added_members(jvmtiEnv* jvmti, void* address, void** new_address);

}  // namespace hotline::jvm
