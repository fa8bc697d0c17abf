import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;

/** A pool of 2,000 threads that take turns at a brief task each millisecond, and never contend. */
public class IdlePool {
  public static void main(String[] arguments) throws Exception {
    ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(2000);
    pool.prestartAllCoreThreads();
    System.out.println("started");
    while (true) {
      pool.execute(System::nanoTime);
      Thread.sleep(1);
    }
  }
}
