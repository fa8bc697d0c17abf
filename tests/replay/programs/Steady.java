public class Steady {
  static volatile long sink;

  static void spin(long rounds) {
    for (long i = 0; i < rounds; i++) sink = i;
  }

  static void compiled(long rounds) {
    spin(rounds);
  }

  static class Inner {
    Inner() {
      for (int i = 0; i < 20000; i++) compiled(3);
      System.out.println("ready");
      compiled(Long.MAX_VALUE);
    }
  }

  public static void main(String[] arguments) {
    new Inner();
  }
}
