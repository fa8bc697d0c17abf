public class Service {
  public static void main(String[] arguments) {
    System.out.println("started");
    for (long x = 1; x != 0; ) x = mix(x);
  }

  static long mix(long x) {
    for (int i = 0; i < 100_000; i++) x = x * 31 + i | 1;  // hot
    return x;
  }
}
