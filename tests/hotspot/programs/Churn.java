import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles and unloads classes of one shape without end, so that each takes over the addresses of
 * another. Only viaRed calls Red, and Red calls only itself; likewise Green and Blue.
 */
public class Churn {
  public static class Red implements LongUnaryOperator {
    public long applyAsLong(long x) { return inner(x) + 1; }
    static long inner(long x) { for (int i = 0; i < 200; i++) x = (x ^ x >>> 29) * 31; return x; }
  }

  public static class Green implements LongUnaryOperator {
    public long applyAsLong(long x) { return inner(x) + 1; }
    static long inner(long x) { for (int i = 0; i < 200; i++) x = (x ^ x >>> 29) * 31; return x; }
  }

  public static class Blue implements LongUnaryOperator {
    public long applyAsLong(long x) { return inner(x) + 1; }
    static long inner(long x) { for (int i = 0; i < 200; i++) x = (x ^ x >>> 29) * 31; return x; }
  }

  static final int CALLS = 12_000;

  static void viaRed(LongUnaryOperator red) {
    for (int i = 0; i < CALLS; i++) Work.sink = red.applyAsLong(i);
  }

  static void viaGreen(LongUnaryOperator green) {
    for (int i = 0; i < CALLS; i++) Work.sink = green.applyAsLong(i);
  }

  static void viaBlue(LongUnaryOperator blue) {
    for (int i = 0; i < CALLS; i++) Work.sink = blue.applyAsLong(i);
  }

  static class Loader extends ClassLoader {
    LongUnaryOperator make(String name) {
      try {
        byte[] bytes = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), name + ".class"));
        return (LongUnaryOperator) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    }
  }

  static void round(int colour) {
    if (colour == 0) viaRed(new Loader().make("Churn$Red"));
    if (colour == 1) viaGreen(new Loader().make("Churn$Green"));
    if (colour == 2) viaBlue(new Loader().make("Churn$Blue"));
  }

  public static void main(String[] arguments) {
    Random random = new Random(1);
    System.out.println("running");
    Work.repeat(Long.parseLong(arguments[0]), () -> {
      round(random.nextInt(3));
      if (random.nextInt(3) == 0) System.gc();
    });
    System.out.println("unloaded " + java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
  }
}
