/** A thread that gets a new name late in its life, when it is seldom looked at. */
public class Renamed {
  public static void main(String[] arguments) throws InterruptedException {
    Runnable round = () -> Work.sink = Work.spin(Work.sink, 100_000);
    Thread worker = new Thread(() -> {
      Work.repeat(600, round);
      Thread.currentThread().setName("a-much-longer-second-name");
      Work.repeat(300, round);
    }, "first");
    worker.start();
    worker.join();
  }
}
