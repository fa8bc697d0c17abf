import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

// For each kind of lock, a thread "KIND" that waits for ever while "KIND+" holds it; and threads that wait for
// work. Says "started" when all of them sleep.
public class Stuck {
  static final class Fresh {}
  static final class Inflated {}

  static volatile boolean isHeld;

  static void holds() {
    isHeld = true;
    try {
      Thread.sleep(Long.MAX_VALUE);
    } catch (InterruptedException never) {
      throw new AssertionError(never);
    }
  }

  static void start(String name, Runnable body) throws Exception {
    Thread thread = new Thread(body, name);
    thread.start();
    while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
  }

  static void pair(String name, Runnable holder, Runnable waiter) throws Exception {
    isHeld = false;
    new Thread(holder, name + "+").start();
    while (!isHeld) Thread.sleep(1);
    start(name, waiter);
  }

  static void onMonitor(String name, Object lock) throws Exception {
    Runnable body = () -> { synchronized (lock) { holds(); } };
    pair(name, body, body);
  }

  static void onLock(String name, Lock held, Lock wanted) throws Exception {
    pair(name, () -> { held.lock(); holds(); }, () -> wanted.lock());
  }

  // A virtual thread that sleeps leaves its carrier, from JDK 24 even inside `synchronized`.
  static void heldByVirtualThread() throws Exception {
    Lock lock = new ReentrantLock();
    Runnable holder = () -> { lock.lock(); holds(); };
    isHeld = false;
    try {
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, holder);
    } catch (NoSuchMethodException beforeJdk21) {
      return;
    }
    while (!isHeld) Thread.sleep(1);
    start("virtual", () -> lock.lock());
  }

  public static void main(String[] arguments) throws Exception {
    // Objects move, and ZGC's references go stale, before any thread sleeps.
    Object inflated = new Inflated();
    Lock reentrant = new ReentrantLock();
    System.gc();
    // The holder of the first had it before there was a monitor, which the JVM records differently.
    onMonitor("fresh", new Fresh());
    synchronized (inflated) { inflated.wait(1); }
    onMonitor("inflated", inflated);
    onMonitor("static", Fresh.class);
    onLock("reentrant", reentrant, reentrant);
    ReentrantReadWriteLock written = new ReentrantReadWriteLock();
    onLock("written", written.writeLock(), written.readLock());
    ReentrantReadWriteLock read = new ReentrantReadWriteLock();
    onLock("read", read.readLock(), read.writeLock());
    StampedLock stamped = new StampedLock();
    onLock("stamped", stamped.asWriteLock(), stamped.asWriteLock());
    heldByVirtualThread();

    ((ThreadPoolExecutor) Executors.newFixedThreadPool(3)).prestartAllCoreThreads();
    start("semaphore", () -> new Semaphore(0).acquireUninterruptibly());
    System.out.println("started");
    new CountDownLatch(1).await();
  }
}
