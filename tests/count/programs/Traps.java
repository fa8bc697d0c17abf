import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;

// Each case is a way in which a counter can go wrong. The tests hold the sums.
public class Traps {
  static int sink;

  public static void main(String[] arguments) throws Exception {
    for (String name : arguments) Traps.class.getDeclaredMethod(name).invoke(null);
  }

  static int divide(int by) {
    int x = 100 / by;
    return x + 1;
  }

  static int passOn(int by) {
    return divide(by) * 3;
  }

  static int sumUntilEnd(int[] values, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
  }

  static void exceptions() {
    int[] ten = new int[10];
    for (int i = 0; i < 200000; i++) {
      try {
        sink += passOn(i % 4);
        sink += sumUntilEnd(ten, i % 4 == 1 ? 20 : 10);
      } catch (RuntimeException expected) {
        sink--;
      }
    }
  }

  static class Base {
    Base(int value) {
      if (value == 1) throw new IllegalStateException();
    }
  }

  static class Derived extends Base {
    int kept;

    Derived(int value) {
      super(value * value / value);
      kept = 6 / (value - 2);
    }
  }

  static void constructors() {
    for (int i = 0; i < 40000; i++) {
      try {
        sink += new Derived(i % 4).kept;
      } catch (RuntimeException expected) {
        sink--;
      }
    }
  }

  static int step(int value) {
    return value + 1;
  }

  static void work(int steps) {
    int value = 0;
    while (value < steps) value = step(value);
  }

  static void threads() throws Exception {
    List<Thread> all = new ArrayList<>();
    for (int i = 0; i < 8; i++) all.add(new Thread(() -> work(2000000), "worker-" + i));
    for (Thread each : all) each.start();
    work(2000000);
    for (Thread each : all) each.join();
  }

  static int hop(int value) {
    return value + 1;
  }

  // More threads at once than there are segments for, and then others in their places.
  static void crowds() throws Exception {
    for (int wave = 0; wave < 3; wave++) {
      java.util.concurrent.Phaser everyone = new java.util.concurrent.Phaser(80);
      List<Thread> all = new ArrayList<>();
      for (int i = 0; i < 80; i++) {
        int hops = 10000 + 80 * wave + i;
        all.add(new Thread(() -> {
          everyone.arriveAndAwaitAdvance();
          for (int value = 0; value < hops;) value = hop(value);
          everyone.arriveAndAwaitAdvance();
        }, "" + hops));
      }
      for (Thread each : all) each.start();
      for (Thread each : all) each.join();
    }
  }

  static void yieldOften() {
    for (int i = 0; i < 20; i++) {
      work(100);
      Thread.yield();
    }
  }

  static void waitForever(CountDownLatch arrived) {
    try {
      arrived.countDown();
      new CountDownLatch(1).await();
      sink++;
    } catch (InterruptedException never) {
      sink--;
    }
  }

  static void awaitWaiting(Thread thread) {
    while (thread.getState() != Thread.State.WAITING) Thread.yield();
  }

  static void virtualThreads() throws Exception {
    Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
    List<Thread> all = new ArrayList<>();
    for (int i = 0; i < 2000; i++) all.add((Thread) start.invoke(null, (Runnable) Traps::yieldOften));
    for (Thread each : all) each.join();
    CountDownLatch arrived = new CountDownLatch(1);
    Thread parked = (Thread) start.invoke(null, (Runnable) () -> waitForever(arrived));
    arrived.await();
    awaitWaiting(parked);
    ((Thread) start.invoke(null, (Runnable) () -> leave(2))).join();
  }

  static int leave(int depth) {
    if (depth == 0) System.exit(7);
    return leave(depth - 1) + 1;
  }

  static volatile long spins;

  static void spin() {
    while (true) spins++;
  }

  static void exit() throws Exception {
    CountDownLatch arrived = new CountDownLatch(1);
    Thread parked = new Thread(() -> waitForever(arrived));
    parked.start();
    new Thread(Traps::spin).start();
    arrived.await();
    awaitWaiting(parked);
    while (spins < 1000000) Thread.yield();
    leave(5);
  }

  static void exitElsewhere() {
    new Thread(() -> leave(5)).start();
  }

  static class ByField {
    static int value = step(1);
  }

  static class ByCall {
    static int value = step(2);

    static void touch() {}
  }

  static class Failing {
    static int value = divide(0);
  }

  static void initialisers() {
    sink = ByField.value;
    ByCall.touch();
    for (int i = 0; i < 3; i++) {
      try {
        sink = Failing.value;
      } catch (LinkageError expected) {
        sink--;
      }
    }
  }

  static void intrinsics() {
    for (int i = 0; i < 5000000; i++) sink += Long.bitCount(i) + Integer.reverseBytes(i) + (int) Math.sqrt(i);
  }

  static void callLeaves(int rounds) {
    java.util.function.IntBinaryOperator unseen = Math::min;
    List<Integer> numbers = new ArrayList<>(Collections.nCopies(3, 7));
    String[] texts = {"plain", "wide \u20ac", "", null};
    for (int i = 0; i < rounds; i++) {
      String text = texts[i % 100 == 0 ? i / 100 % 4 : i % 2];
      sink += Math.min(i % 4, 0) + unseen.applyAsInt(0, 1) + Math.abs(i % 3 - 1);
      try {
        for (int j = 0; j < text.length(); j++) sink += Math.max(text.charAt(j), 'l');
        sink += text.charAt(0) + numbers.get(i % 1000 == 1 ? 3 : 2);
      } catch (RuntimeException expected) {
        sink--;
      }
    }
  }

  // The main thread loads and links all that the other needs.
  static void leaves() throws Exception {
    callLeaves(400);
    Thread thread = new Thread(() -> callLeaves(40000), "leaves");
    thread.start();
    thread.join();
  }

  static int depth;

  static void dive() {
    depth++;
    dive();
    sink++;
  }

  static void overflow() {
    for (int i = 0; i < 5; i++) {
      try {
        dive();
      } catch (StackOverflowError expected) {
        sink--;
      }
    }
    System.out.println(depth);
  }

  static int addUp(int from, int to) {
    int sum = 0;
    for (int i = from; i < to; i++) sum++;
    return sum;
  }

  static void longLoop() {
    for (int i = 0; i < 20000; i++) addUp(0, 10);
    addUp(Integer.MIN_VALUE, Integer.MAX_VALUE);
  }

  static int guarded(Object lock, int by) {
    synchronized (lock) {
      try {
        return 8 / by;
      } catch (ArithmeticException expected) {
        return 8 / (sink & 0);
      }
    }
  }

  static void locks() {
    for (int i = 0; i < 100000; i++) {
      try {
        sink += guarded(Traps.class, i % 100);
      } catch (ArithmeticException expected) {
        sink--;
      }
    }
  }

  static class Loud extends ClassLoader {
    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      System.out.println("asked for " + name);
      return super.loadClass(name, resolve);
    }

    Class<?> define(byte[] bytes) {
      return defineClass(null, bytes, 0, bytes.length);
    }
  }

  public static class Guest {
    public static int visit() {
      return 1;
    }
  }

  // Prints whatever could give an agent away.
  static void lookAround() throws Exception {
    for (Class<?> type : new Class<?>[] {Object.class, Thread.class, String.class, Math.class, Traps.class}) {
      List<String> members = new ArrayList<>();
      for (Object[] some : new Object[][] {
             type.getDeclaredMethods(), type.getMethods(), type.getDeclaredFields(), type.getFields()}) {
        for (Object member : some) members.add(member.toString());
      }
      Collections.sort(members);
      System.out.println(members);
    }
    byte[] guest = java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("Traps$Guest.class"));
    for (int i = 0; i < 2; i++) new Loud().define(guest).getMethod("visit").invoke(null);
    try {
      sumUntilEnd(null, 1);
    } catch (NullPointerException expected) {
      System.out.println(expected + " at " + expected.getStackTrace()[0]);
    }
    for (String text : new String[] {null, ""}) {
      try {
        sink += text.charAt(0);
      } catch (RuntimeException expected) {
        expected.printStackTrace(System.out);
      }
    }
    try {
      new Loud().define(java.util.Arrays.copyOf(guest, 100));
    } catch (ClassFormatError expected) {
      System.out.println(expected);
    }
  }

  static void child() throws Exception {
    String java = System.getProperty("java.home") + "/bin/java";
    new ProcessBuilder(java, "Traps", "initialisers").start().waitFor();
  }

  static void hang() throws Exception {
    System.out.println("hanging");
    waitForever(new CountDownLatch(1));
  }
}
