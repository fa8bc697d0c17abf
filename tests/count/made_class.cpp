#include "count/made_class.h"

#include "jvm/rewrite/stack_map.h"

namespace hotline::testing {

std::string class_with_main(const std::string& name, int version, Bytes code,
                            const std::vector<java::ExceptionHandler>& handlers,
                            const std::vector<uint32_t>& frame_offsets) {
  constexpr uint16_t kPublic = 1;
  jvm::AddedConstants constants(1);
  jvm::StackMapWriter frames({}, "", constants);
  for (const uint32_t offset : frame_offsets) frames.add({offset});
  jvm::Output body;
  body.u16(4).u16(4).u32(code.size()).append(code).u16(handlers.size());
  for (const auto& each : handlers) body.u16(each.start).u16(each.end).u16(each.handler).u16(each.type);
  body.u16(1).attribute(constants.utf8("StackMapTable"), frames.finish().bytes());

  jvm::Output rest;
  rest.u16(kPublic)
      .u16(constants.class_name(name))
      .u16(constants.class_name("java/lang/Object"))
      .u16(0)
      .u16(0);
  rest.u16(1)
      .u16(kPublic | java::kStaticFlag)
      .u16(constants.utf8("main"))
      .u16(constants.utf8("([Ljava/lang/String;)V"));
  rest.u16(1).attribute(constants.utf8("Code"), body.bytes()).u16(0);
  return jvm::Output()
      .u32(0xcafebabe)
      .u16(0)
      .u16(version)
      .u16(constants.count())
      .append(constants.bytes())
      .append(rest.bytes())
      .take();
}

}  // namespace hotline::testing
