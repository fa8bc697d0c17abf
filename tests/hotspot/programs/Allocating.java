import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;

/** Allocates MEGABYTES on each of THREADS, in known shares. With a third argument, once that file exists. */
public class Allocating {
  static final AtomicLong total = new AtomicLong();
  Object kept;

  static final class Pair {
    long first, second;
  }

  // Each step is 40,000 bytes, or ten of them at once.
  void allocate(int megabytes, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    for (long left = megabytes * 25L; left > 0; left--) {
      int draw = random.nextInt(91);
      if (draw < 40) {
        for (int i = 0; i < 1250; i++) kept = new Pair(); // 40%
      } else if (draw < 60) {
        for (int i = 0; i < 500; i++) kept = new double[8]; // 20%
      } else if (draw < 90) {
        for (int i = 0; i < 10; i++) kept = new byte[3984]; // 30%
      } else {
        kept = new int[99_996]; // 10%
        left -= 9;
      }
    }
    com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    total.addAndGet(threads.getThreadAllocatedBytes(Thread.currentThread().getId()));
  }

  public static void main(String[] arguments) throws InterruptedException {
    System.out.println("ready");
    while (arguments.length > 2 && !new File(arguments[2]).exists()) Thread.sleep(5);
    Thread[] threads = new Thread[Integer.parseInt(arguments[1])];
    for (int i = 0; i < threads.length; i++) {
      long seed = i;
      threads[i] = new Thread(() -> new Allocating().allocate(Integer.parseInt(arguments[0]), seed));
      threads[i].start();
    }
    for (Thread thread : threads) thread.join();
    System.out.println("allocated " + total);
  }
}
