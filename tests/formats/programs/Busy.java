import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

// Computes, allocates, waits for a monitor and parks, for the milliseconds given.
public class Busy {
  static final class Gate {}

  static final Gate gate = new Gate();
  static volatile long sink;
  static volatile Object kept;

  static long mix(long value) {
    return value * 6364136223846793005L ^ value >>> 29;
  }

  static long mix(long value, int rounds) {
    for (int i = 0; i < rounds; ++i) value = mix(value + i); // HOT
    return value;
  }

  static long descend(int depth) {
    return depth == 0 ? mix(sink, 300000) : descend(depth - 1) + 1;
  }

  static void allocate() {
    List<long[]> arrays = new ArrayList<>();
    for (int i = 0; i < 100; ++i) arrays.add(new long[500]);
    kept = arrays;
  }

  static void contend() {
    synchronized (gate) {
      LockSupport.parkNanos(gate, 30_000_000);
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    Thread other = new Thread(Busy::contend, "other thread");
    synchronized (gate) {
      other.start();
      while (other.getState() != Thread.State.BLOCKED) Thread.yield();
      Thread.sleep(50);
    }
    System.out.println("working");
    for (long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1_000_000; System.nanoTime() < end; ) {
      sink += mix(sink, 1000000) + descend(100);
      allocate();
    }
    other.join();
  }
}
