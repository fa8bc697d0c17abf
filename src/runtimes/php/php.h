#pragma once

#include "runtimes/kit/traits.h"

namespace hotline::php {

RuntimeTraits traits();
RuntimeRules rules();

}  // namespace hotline::php
