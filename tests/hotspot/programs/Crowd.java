import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Many virtual threads, each of which goes down one of two ways, and yields on the way and at the bottom. */
public class Crowd {
  static void work() {
    Thread.yield();
    Work.sink = Work.spin(1, 50_000);
  }

  static void left(int depth) {
    if (depth == 10) Thread.yield();
    if (depth > 0) left(depth - 1);
    else work();
  }

  static void right(int depth) {
    if (depth == 20) Thread.yield();
    if (depth > 0) right(depth - 1);
    else work();
  }

  public static void main(String[] arguments) throws Exception {
    // By reflection, so that JDK 8's classes can compile it.
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    for (int i = 0; i < 100; i++) {
      int first = i;
      threads.execute(() -> {
        for (int turn = first; turn < first + 150; turn++) {
          if (turn % 2 == 0) left(30);
          else right(40);
        }
      });
    }
    threads.shutdown();
    threads.awaitTermination(1, TimeUnit.HOURS);
  }
}
