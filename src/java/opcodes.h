#pragma once

#include <cstdint>

namespace hotline::java {

// Those that Hotline writes or looks for.
// clang-format off
enum Opcode : uint8_t {
  kNop = 0, kAconstNull = 1, kIconstM1 = 2, kIconst0 = 3, kIconst5 = 8, kLconst0 = 9, kLconst1 = 10,
  kBipush = 16, kSipush = 17, kLdc = 18, kLdcW = 19, kLdc2W = 20,
  kIload = 21, kLload = 22, kAload = 25, kIload0 = 26, kAload0 = 42, kAload3 = 45,
  kIaload = 46, kLaload = 47, kAaload = 50, kSaload = 53,
  kIstore = 54, kLstore = 55, kDstore = 57, kAstore = 58, kIstore0 = 59, kAstore3 = 78,
  kIastore = 79, kLastore = 80, kSastore = 86, kPop = 87, kPop2 = 88, kDup = 89, kDup2 = 92,
  kIadd = 96, kLadd = 97, kIsub = 100, kImul = 104, kLmul = 105, kIdiv = 108, kLdiv = 109, kIrem = 112,
  kLrem = 113, kIneg = 116, kIshl = 120, kIshr = 122, kIushr = 124, kIand = 126, kLand = 127, kIinc = 132, kI2l = 133, kL2i = 136,
  kIfeq = 153, kIflt = 155, kIfge = 156, kIfgt = 157, kIfle = 158,
  kIfIcmpeq = 159, kIfIcmplt = 161, kIfIcmpge = 162, kIfIcmpgt = 163, kIfIcmple = 164, kIfAcmpne = 166,
  kGoto = 167, kJsr = 168, kRet = 169, kTableswitch = 170, kLookupswitch = 171,
  kIreturn = 172, kLreturn = 173, kAreturn = 176, kReturn = 177,
  kGetstatic = 178, kPutstatic = 179, kGetfield = 180, kPutfield = 181,
  kInvokevirtual = 182, kInvokespecial = 183, kInvokestatic = 184, kInvokedynamic = 186,
  kNew = 187, kArraylength = 190, kAthrow = 191, kCheckcast = 192, kMonitorenter = 194,
  kWide = 196, kMultianewarray = 197, kIfnull = 198, kIfnonnull = 199, kGotoW = 200, kJsrW = 201,
};
// clang-format on

}  // namespace hotline::java
