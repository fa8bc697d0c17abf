package work;

/** usage: work.Main CLASS METHOD ROUNDS main|worker. Each program is a method that takes its rounds. */
public class Main extends Thread {
  private final String[] arguments;

  Main(String[] arguments) {
    this.arguments = arguments;
  }

  @Override
  public void run() {
    try {
      var program = Class.forName("work." + arguments[0]).getDeclaredMethod(arguments[1], int.class);
      System.out.println(program.invoke(null, Integer.parseInt(arguments[2])));
    } catch (ReflectiveOperationException error) {
      error.printStackTrace();
      System.exit(1);
    }
  }

  public static void main(String[] arguments) {
    if (arguments[3].equals("worker")) new Main(arguments).start();
    else new Main(arguments).run();
  }
}
