import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

// As sections.c: Sections SECONDS THREADS BRIEF_MICROSECONDS spin|sleep monitor|reentrant
public class Sections {
  static final class Ledger {}

  static final Ledger ledger = new Ledger();
  static final ReentrantLock lock = new ReentrantLock();
  static long brief;
  static boolean sleeps;
  static volatile long sink;
  // All under the lock.
  static long waited, waitedForAudits;
  static final List<long[]> audits = new ArrayList<>();

  static void takeTime(long nanoseconds, boolean asleep) {
    for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end; sink++) {
      if (asleep) LockSupport.parkNanos(end - System.nanoTime());
    }
  }

  static void post() { takeTime(brief, sleeps); }
  static void audit() { takeTime(20_000_000, sleeps); }
  static void prepare() { takeTime(brief / 2, false); }

  static void section(long start) {
    long now = System.nanoTime();
    waited += now - start;
    for (int i = audits.size() - 1; i >= 0 && audits.get(i)[1] > start; i--) {
      waitedForAudits += audits.get(i)[1] - Math.max(audits.get(i)[0], start);
    }
    if (waitedForAudits < 0.4 * waited && (audits.isEmpty() || now > audits.get(audits.size() - 1)[1] + 15_000_000)) {
      audit();
      audits.add(new long[] {now, System.nanoTime()});
    } else {
      post();
    }
  }

  static void work(long deadline, boolean usesMonitor) {
    while (System.nanoTime() < deadline) {
      prepare();
      long start = System.nanoTime();
      if (usesMonitor) {
        synchronized (ledger) { section(start); }
      } else {
        lock.lock();
        section(start);
        lock.unlock();
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    long deadline = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    brief = 1000 * Long.parseLong(arguments[2]);
    sleeps = arguments[3].equals("sleep");
    Thread[] threads = new Thread[Integer.parseInt(arguments[1])];
    for (int i = 0; i < threads.length; i++) {
      (threads[i] = new Thread(() -> work(deadline, arguments[4].equals("monitor")))).start();
    }
    for (Thread thread : threads) thread.join();
    System.out.println(waitedForAudits / 1e9 + " " + waited / 1e9);
  }
}
