import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/** A virtual thread works before it first yields, and again far above where it last did. */
public class Virtual {
  // A virtual thread has no CPU clock, so it goes by the process's.
  static final OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();

  static void spin() {
    for (long end = system.getProcessCpuTime() + 600_000_000; system.getProcessCpuTime() < end;) {
      Work.sink = Work.spin(1, 100_000);
    }
  }

  static void fresh() {
    spin();
  }

  static void resumed(int depth) {
    if (depth > 0) {
      resumed(depth - 1);
      return;
    }
    Thread.yield();
    spin();
  }

  public static void main(String[] arguments) throws Exception {
    // By reflection, so that JDK 8's classes can compile it.
    Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
    Object factory = Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    Thread thread = ((ThreadFactory) factory).newThread(() -> {
      if (arguments.length > 0) {
        Work.sink = Work.spin(1, 10_000_000);
        LockSupport.parkNanos(200_000_000);
        return;
      }
      fresh();
      resumed(200);
    });
    thread.setName("the-one");
    thread.start();
    thread.join();
  }
}
