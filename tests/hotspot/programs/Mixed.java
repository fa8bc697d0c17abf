import java.util.function.LongUnaryOperator;

/** Every kind of frame that a JVM has, each under a method of its own. The argument is a JNI library. */
public class Mixed {
  static native long inC(long x);

  static native long viaBareAssembly(long x);

  static long fromC(long x) {
    return Work.spin(x, 100_000);
  }

  static class Late {
    static {
      Work.repeat(100, () -> Work.sink = Work.spin(1, 100_000));
    }

    static void touch() {}
  }

  static void initialises() {
    Late.touch();
  }

  static long twice(int x) {
    return Work.spin(x, 100_000);
  }

  static long twice(String[] x, long y) {
    return Work.spin(y, 100_000);
  }

  static final LongUnaryOperator[] TINY = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};

  /** Spends its time in prologues, epilogues and dispatch stubs. */
  static void dispatches() {
    long x = 0;
    for (int i = 0; i < 100_000; i++) x = TINY[i & 3].applyAsLong(x);
    Work.sink = x;
  }

  static final long[] FROM = new long[2048], TO = new long[2048];

  static void copies() {
    for (int i = 0; i < 1000; i++) System.arraycopy(FROM, 0, TO, i & 1, 2000 + (i & 7));
  }

  static int thrower(int depth) {
    if (depth == 0) throw new IllegalStateException();
    return thrower(depth - 1) + 1;
  }

  static void catches() {
    for (int i = 0; i < 100; i++) {
      try {
        thrower(5);
      } catch (IllegalStateException expected) {
        Work.sink++;
      }
    }
  }

  static class Shape {
    int sides() { return 0; }
  }

  static class Square extends Shape {
    int sides() { return 4; }
  }

  static Shape shape = new Shape();

  /** Compiled on the belief that Shape has no subclass, which ends while it waits for its callee. */
  static int deoptimised(boolean surprise) throws Exception {
    int sides = shape.sides();
    neverInlined(surprise); // the deoptimised call
    return sides + shape.sides();
  }

  static void neverInlined(boolean surprise) throws Exception {
    if (!surprise) return;
    shape = (Shape) Class.forName("Mixed$Square").getDeclaredConstructor().newInstance();
    Work.repeat(100, () -> Work.sink = Work.spin(1, 100_000));
  }

  static void namedThread() {
    Work.repeat(100, () -> Work.sink = Work.spin(1, 100_000));
  }

  public static void main(String[] arguments) throws Exception {
    System.load(arguments[0]);
    Thread thread = new Thread(Mixed::namedThread, "a thread with a long n\u00e4me \u2603");
    thread.start();
    thread.join();
    initialises();
    Work.repeat(200, () -> Work.sink = inC(1));
    Work.repeat(100, () -> Work.sink = viaBareAssembly(1));
    Work.repeat(100, () -> Work.sink = twice(1) + twice(null, 1));
    Work.repeat(300, Mixed::dispatches);
    Work.repeat(100, Mixed::copies);
    Work.repeat(200, Mixed::catches);
    for (int i = 0; i <= 50_000; i++) deoptimised(i == 50_000);
  }
}
