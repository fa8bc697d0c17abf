package demo;

import java.lang.management.ManagementFactory;

/** Spends its time on the line marked HOT. Runs for args[0] ms of CPU time. */
public class Hashing {
  static long digest(long state, long divisor) {
    for (int round = 0; round < 1000000; ++round) {
      state = state / divisor * 6364136223846793005L + 1442695040888963407L; // HOT
    }
    return state;
  }

  static void neverCalled() {
    System.out.println("UNSAMPLED");
  }

  public static void main(String[] args) {
    long state = 1;
    long nanoseconds = Long.parseLong(args[0]) * 1000000;
    while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < nanoseconds) {
      state = digest(state, args.length + 2);
    }
    System.exit(state == 0 ? 1 : 0);
  }
}
