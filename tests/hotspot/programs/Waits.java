import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.Selector;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;

/** One thread asleep in each of the usual ways, for as many milliseconds as the argument says. */
public class Waits {
  static Object sleeps() throws Exception {
    Thread.sleep(Long.MAX_VALUE);
    return null;
  }

  static Object parks() {
    while (true) LockSupport.park();
  }

  static Object accepts() throws Exception {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
  }

  static Object selects() throws Exception {
    return Selector.open().select();
  }

  static synchronized Object locks() {
    return null;
  }

  static void start(String name, Callable<Object> wait) {
    Thread thread = new Thread(new java.util.concurrent.FutureTask<>(wait), name);
    thread.setDaemon(true);
    thread.start();
  }

  public static synchronized void main(String[] arguments) throws Exception {
    start("sleeps", Waits::sleeps);
    start("parks", Waits::parks);
    start("accepts", Waits::accepts);
    start("selects", Waits::selects);
    start("locks", Waits::locks);
    System.out.println("running");
    Thread.sleep(Long.parseLong(arguments[0]));
    Runtime.getRuntime().halt(0);
  }
}
