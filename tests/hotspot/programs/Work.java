import java.lang.management.ManagementFactory;

/** What the workloads share. They are sized by CPU time, so a loaded machine changes nothing. */
final class Work {
  static volatile long sink;

  /** Repeats a round until this thread has used so much more CPU time. */
  static void repeat(long milliseconds, Runnable round) {
    long end = cpuNanoseconds() + milliseconds * 1_000_000;
    while (cpuNanoseconds() < end) round.run();
  }

  /** A chain of dependent instructions, whose time is proportional to its length. */
  static long spin(long x, int rounds) {
    for (int i = 0; i < rounds; i++) x = (x ^ x >>> 29) * 0x9e3779b97f4a7c15L;
    return x;
  }

  private static long cpuNanoseconds() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
  }
}
