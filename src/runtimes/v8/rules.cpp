#include "runtimes/v8/v8.h"

namespace hotline::v8 {

RuntimeRules rules() {
  using enum Provenance;
  using enum Role;
  return {
      .code = {{.provenance = platform, .file = R"(^(?:node:|webpack/(?:runtime|bootstrap)))"},
               {.provenance = package, .file = R"(^((?:.*/)?node_modules/(?:@[^/]+/)?[^/]+)/)"},
               {.provenance = package, .file = R"(^(.*/\.yarn/(?:releases|berry)|.*/node/corepack)/)"},
               {.provenance = package,
                .file = R"(^(/usr/(?:share|lib(?:/[\w-]+)?)/nodejs/(?:@[^/]+/)?[^/]+))"},
               {.provenance = package, .file = kSystemPath}},
      .vm_binaries = R"(/(?:node(?:js)?|lib(?:node|uv)\.so[\d.]*)$)",
      .functions = {
          {collector,
           R"(v8::internal::(?:Heap::(?:CollectGarbage|StartIncrementalMarking|FinalizeIncrementalMarking)|)"
           R"(IncrementalMarking(?:Job)?::|ConcurrentMarking::|Scavenger\w*::|Sweeper::|ArrayBufferSweeper::|)"
           R"(MinorGCJob::|(?:PageEvacuation|PointersUpdating|ParallelClearing)Job::|MemoryAllocator::Unmapper::)|)"
           R"(cppgc::internal::)"},
          {compiler,
           R"(v8::internal::(?:Optimizing(?:CompileDispatcher|CompileTaskExecutor)::|maglev::|compiler::|baseline::|)"
           R"(Compiler::(?:CompileOptimized|CompileBaseline|CompileSharedWithBaseline|Finalize\w+CompilationJob)|)"
           R"(Deoptimizer::|RegExpImpl::Compile|wasm::.*(?:ExecuteCompilationUnits|CompileLazy|BackgroundCompileJob)))"},
          {parser,
           R"(v8::internal::(?:Compiler::(?:Compile\(|Compile$|GetWrappedFunction|GetSharedFunctionInfoForScript|)"
           R"(GetFunctionFromEval)|CodeSerializer::|parsing::Parse))"},
          {glue,
           R"(v8::internal::(?:Runtime_|Builtin_HandleApi|Execution::|\(anonymous namespace\)::Invoke))"},
          {child, R"(node::SyncProcessRunner::)"},
          {condition, R"(v8::internal::FutexEmulation::Wait)"}}};
}

}  // namespace hotline::v8
