/** Keeps the collector and the compilers busy, and spends its own time in the JDK and in Work. */
public class Garbage {
  static Object[] kept = new Object[200_000];

  public static void main(String[] arguments) {
    System.out.println("running");
    Work.repeat(Long.parseLong(arguments[0]), () -> {
      for (int i = 0; i < kept.length; i++) kept[i] = Integer.toString(i * 1000);
      Work.sink = Work.spin(1, 1_000_000);
    });
  }
}
