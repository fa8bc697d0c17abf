#include "runtimes/hotspot/hotspot.h"

namespace hotline::hotspot {

// A Java function's module is its package.
RuntimeRules rules() {
  using enum Provenance;
  using enum Role;
  return {
      .code =
          {{.provenance = platform, .name = R"([^(]*(?:\$\$|\$Proxy\d))"},
           {.provenance = platform,
            .module = R"(^(?:java|javax|sun|jdk\.internal|jdk\.proxy\d*|kotlin|scala|groovy|clojure\.lang|)"
                      R"(com\.sun\.tools\.javac\.launcher|org\.springframework\.boot\.loader|)"
                      R"(org\.codehaus\.plexus\.classworlds)(?:\.|$))"},
           {.provenance = platform, .origin = R"(^jrt:/java\.)"},
           {.provenance = package, .origin = "^jrt:"},
           {.provenance = user, .origin = R"(/(?:WEB|BOOT)-INF/classes|^[^!]*(?:/|/[^./]*|\.java)$)"},
           // Well-known libraries, for a jar that holds its dependencies and for a profile without origins.
           {.provenance = package,
            .module =
                R"(^(?:jdk|jakarta|kotlinx|akka|reactor|lombok|junit|okhttp3|okio|retrofit2|feign|oracle|)"
                R"(ch\.qos|net\.(?:bytebuddy|sf)|it\.unimi|redis\.clients|software\.amazon|)"
                R"(com\.(?:sun|google|fasterxml|zaxxer|mysql|mongodb|amazonaws|ibm|oracle|microsoft|)"
                R"(squareup|typesafe|intellij|esotericsoftware|thoughtworks|lmax|github\.benmanes)|)"
                R"(io\.(?:netty|grpc|micrometer|quarkus|vertx|undertow|reactivex|ktor|micronaut|)"
                R"(lettuce|opentelemetry|prometheus|dropwizard)|)"
                R"(org\.(?:apache|eclipse|springframework|hibernate|h2|hsqldb|postgresql|mariadb|sqlite|)"
                R"(slf4j|junit|testng|mockito|gradle|codehaus|jetbrains|jboss|glassfish|objectweb|yaml|)"
                R"(json|jsoup|joda|jooq|antlr|bouncycastle|graalvm|openjdk|thymeleaf|xml|w3c))(?:\.|$))"},
           {.provenance = package,
            .origin = R"(/(?:lib|jars|dependency|dependencies|\.m2|\.gradle|\.ivy2|coursier)/)"},
           {.provenance = package, .origin = kSystemPath}},
      .maker = R"(^((?:org\.(?:apache|eclipse|codehaus)|com\.(?:sun|google|github)|io\.github|net\.sf|)"
               R"([a-z]{2}\.(?:co|com|org|ac|gov)|com|org|net|edu|gov|dev|[a-z]{2})\.[a-z]\w*))",
      .vm_binaries = R"(/(?:java|javac|lib(?:jvm|jli|java|nio|net|zip|jimage|verify|jsvml|management)\.so)$)",
      .functions =
          {{glue,
            R"([^(]*\$\$Lambda|java\.lang\.invoke\.|jdk\.internal\.reflect\.|(?:Shared|Opto|Interpreter)Runtime::|Runtime1::)"},
           {compiler, R"(CompileBroker::compiler_thread_loop)"},
           {collector,
            R"((?:GangWorker|WorkerThread|ConcurrentGCThread|GCTaskThread)::run|VM_\w*(?:Collect|GC)\w*::doit)"},
           {idle,
            R"(java\.util\.concurrent\.(?:ThreadPoolExecutor\.(?:getTask|awaitTermination)|ForkJoinPool\.awaitWork)|)"
            R"(java\.lang\.(?:Thread\.join|ref\.(?:Reference\.waitFor|ReferenceQueue\.remove))|)"
            R"(java\.util\.TimerThread\.mainLoop|java\.net\.ServerSocket\.accept|)"
            R"(sun\.nio\.ch\.(?:ServerSocketChannelImpl\.accept|SelectorImpl\.select)|jni_DestroyJavaVM)"},
           {condition, R"(java\.lang\.Object\.wait|java\.util\.concurrent\.(?:\w+Queue\.(?:take|poll)|)"
                       R"(CountDownLatch\.await|locks\.\w+\$ConditionObject\.await))"},
           {lock,
            R"(ObjectMonitor::enter|java\.util\.concurrent\.(?:locks\.\w+\.acquire|locks\.StampedLock|Semaphore\.))"},
           {sleep, R"(java\.lang\.Thread\.sleep)"},
           {socket,
            R"(sun\.nio\.ch\.(?:NioSocketImpl|SocketChannelImpl)\.|java\.net\.Socket(?:In|Out)putStream\.)"},
           {child, R"(java\.lang\.(?:ProcessImpl|UNIXProcess)\.waitFor)"}},
      .threads =
          {{compiler, R"(C[12] CompilerThre|JVMCI(?:-native)? Co|Sweeper thread)"},
           {collector,
            R"((?:Par)?GC Thread#|G1 (?:Conc|Main|Refine|Young|Service)|[XZ](?:Worker|Driver|Director|Un)|)"
            R"(RuntimeWorker#|Shenandoah |CMS (?:Main )?Thread|GC task thread#|Gang worker#|)"
            R"(Concurrent Mark-Sweep|String ?Dedup|VM Thread$)"}},
      .for_lines = "compile without -g:none"};
}

}  // namespace hotline::hotspot
