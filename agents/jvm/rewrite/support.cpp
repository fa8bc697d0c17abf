#include "jvm/rewrite/support.h"

#include "jvm/rewrite/stack_map.h"

namespace hotline::jvm {
namespace {

constexpr AddedMember kNoteFirstThread{"hotline$noteFirstThread", "()V"};
constexpr AddedMember kLookUp{"hotline$lookUp", "(I)[J"};
// Never inlined, or the JIT would reuse a current thread that has changed since.
constexpr AddedMember kLookUpAfresh{"hotline$lookUpAfresh", "(I)[J"};

constexpr uint16_t kTransient = 0x0080;
constexpr uint16_t kNative = 0x0100;
constexpr uint16_t kStatic = kAddedFlags | java::kStaticFlag;

uint16_t object_field(AddedConstants& constants, AddedMember field) {
  return constants.field(kObjectClass, field.name, field.descriptor);
}

uint16_t object_method(AddedConstants& constants, AddedMember method) {
  return constants.method(kObjectClass, method.name, method.descriptor);
}

struct Body {
  Assembler code;
  std::vector<StackFrame> frames;
};

class MemberWriter {
 public:
  explicit MemberWriter(AddedConstants& constants) : constants_(constants), support_(constants) {}

  AddedMembers for_object() {
    AddedMembers added{{member(kStatic, kFirstThread, "Stable")},
                       {member(kStatic, kNoteFirstThread, "DontInline", note_first_thread()),
                        member(kStatic, kLookUp, "", look_up()),
                        member(kStatic, kLookUpAfresh, "DontInline", look_up_afresh()),
                        member(kStatic | kNative, kAllocate)}};
    for (uint32_t number = 0; number < kSegmentCount; ++number) {
      const std::string name = segment_name(number);
      added.methods.push_back(member(kStatic, {name.c_str(), "()[J"}, "ForceInline", segment(name)));
    }
    return added;
  }

  AddedMembers for_thread() {
    AddedMembers added{{member(kAddedFlags | kTransient, kThreadCounters)}};
    for (uint32_t number = 0; number < kSegmentCount; ++number)
      added.fields.push_back(member(kAddedFlags | kTransient, {segment_name(number).c_str(), "[J"}));
    return added;
  }

 private:
  uint16_t current_thread() {
    return constants_.method(kThreadClass, "currentThread", "()Ljava/lang/Thread;");
  }

  ValueType any_object() { return {ValueType::object, constants_.class_name(kObjectClass)}; }

  Body segment(const std::string& name) {
    Assembler code;
    const Label early = code.new_label();
    code.op(kGetstatic, support_.first_thread).branch(kIfnull, early);
    get_of_thread(code, {name.c_str(), "[J"});
    code.op(kAreturn).bind(early).op(kAconstNull).op(kAreturn);
    return {code, {{code.offset_of(early)}}};
  }

  Body note_first_thread() {
    Assembler code;
    const Label done = code.new_label();
    code.op(kGetstatic, support_.first_thread).branch(kIfnonnull, done);
    code.op(kInvokestatic, current_thread()).op(kPutstatic, support_.first_thread);
    code.bind(done).op(kReturn);
    return {code, {{code.offset_of(done)}}};
  }

  void get_of_thread(Assembler& code, AddedMember field) {
    code.op(kInvokestatic, current_thread());
    code.op(kGetfield, constants_.field(kThreadClass, field.name, field.descriptor));
  }

  // Replaces the pages on the stack with their element for the id, or jumps with some object there.
  static void index_pages(Assembler& code, Label missing) {
    const auto push_page = [&] { code.local(kIload, 0).push(kPageBits).op(kIushr); };
    code.op(kDup).branch(kIfnull, missing).op(kDup).op(kArraylength);
    push_page();
    code.branch(kIfIcmple, missing);
    push_page();
    code.op(kAaload).op(kDup).branch(kIfnull, missing);
    code.local(kIload, 0).push(kPageSize - 1).op(kIand).op(kAaload).op(kDup).branch(kIfnull, missing);
  }

  Body look_up() {
    Assembler code;
    const Label missing = code.new_label();
    const Label allocate = code.new_label();
    code.op(kGetstatic, support_.first_thread).op(kDup).branch(kIfnull, allocate).op(kPop);
    get_of_thread(code, kThreadCounters);
    index_pages(code, missing);
    code.op(kAreturn).bind(missing).op(kPop).op(kInvokestatic, current_thread());
    while (code.offset() <= kMostBytesInlinedAnywhere) code.op(kNop);
    code.bind(allocate).local(kIload, 0).op(kInvokestatic, object_method(constants_, kAllocate)).op(kAreturn);
    const auto frame_at = [&](Label label) {
      return StackFrame{code.offset_of(label), {{ValueType::integer}}, {any_object()}};
    };
    return {code, {frame_at(missing), frame_at(allocate)}};
  }

  Body look_up_afresh() {
    Assembler code;
    code.local(kIload, 0).op(kInvokestatic, support_.look_up).op(kAreturn);
    return {code};
  }

  // Each under its names in JDK 8 and later. Hidden keeps a method out of stack traces.
  Output annotations(const std::string& hint) {
    std::vector<std::string> types{"Ljava/lang/invoke/LambdaForm$Hidden;",
                                   "Ljdk/internal/vm/annotation/Hidden;"};
    if (!hint.empty()) {
      types.insert(types.end(),
                   {"Ljava/lang/invoke/" + hint + ";", "Ljdk/internal/vm/annotation/" + hint + ";"});
    }
    Output out;
    out.u16(types.size());
    for (const std::string& type : types) out.u16(constants_.utf8(type)).u16(0);
    return out;
  }

  Output code_of(Body& body) {
    constexpr int kStack = 4;
    constexpr int kLocals = 1;
    StackMapWriter frames({}, "", constants_);
    for (const StackFrame& frame : body.frames) frames.add(frame);
    body.code.link();
    Output out;
    out.u16(kStack).u16(kLocals).u32(body.code.offset()).append(body.code.bytes()).u16(0);
    return out.u16(1).attribute(support_.stack_map_table, frames.finish().bytes());
  }

  Output member(uint16_t flags, AddedMember names, const std::string& hint = "",
                std::optional<Body> body = {}) {
    Output out;
    out.u16(flags).u16(constants_.utf8(names.name)).u16(constants_.utf8(names.descriptor)).u16(body ? 2 : 1);
    out.attribute(constants_.utf8("RuntimeVisibleAnnotations"), annotations(hint).bytes());
    return body ? out.attribute(constants_.utf8("Code"), code_of(*body).bytes()) : out;
  }

  AddedConstants& constants_;
  Support support_;
};

}  // namespace

Support::Support(AddedConstants& constants)
    : first_thread(object_field(constants, kFirstThread)),
      look_up(object_method(constants, kLookUp)),
      look_up_afresh(object_method(constants, kLookUpAfresh)),
      note_first_thread(object_method(constants, kNoteFirstThread)),
      long_array(constants.class_name("[J")),
      throwable(constants.class_name("java/lang/Throwable")),
      stack_map_table(constants.utf8("StackMapTable")),
      constants_(constants) {}

uint16_t Support::segment(uint32_t number) const {
  if (segments_[number] == 0)
    segments_[number] = constants_.method(kObjectClass, segment_name(number), "()[J");
  return segments_[number];
}

AddedMembers members_to_add(std::string_view class_name, AddedConstants& constants) {
  if (class_name == kObjectClass) return MemberWriter(constants).for_object();
  if (class_name == kThreadClass) return MemberWriter(constants).for_thread();
  return {};
}

}  // namespace hotline::jvm
