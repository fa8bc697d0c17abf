/** Four threads take turns, so they wait for the lock longer than they hold it. */
public class Monitor {
  static final Object LOCK = new Object();

  static void hold() throws InterruptedException {
    synchronized (LOCK) { // waits
      int millis = 50; // next
      Thread.sleep(millis);
    }
  }

  public static void main(String[] arguments) {
    for (int i = 0; i < 4; i++) {
      new Thread(() -> {
        try {
          for (int round = 0; round < 3; round++) hold();
        } catch (InterruptedException e) {
          throw new IllegalStateException(e);
        }
      }).start();
    }
  }
}
