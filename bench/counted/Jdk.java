package work;

import java.io.StringReader;
import java.security.MessageDigest;
import java.time.LocalDate;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.*;
import java.util.stream.*;
import javax.xml.parsers.DocumentBuilderFactory;
import org.xml.sax.InputSource;

/** Programs that spend their time in the JDK's libraries. */
class Jdk {
  record Order(int number, String customer, int cents) {}

  static List<Order> orders(int count) {
    Random random = new Random(1);
    List<Order> orders = new ArrayList<>();
    for (int i = 0; i < count; i++) orders.add(new Order(i, "c" + random.nextInt(300), random.nextInt(9999)));
    return orders;
  }

  static long maps(int rounds) {
    Map<String, Integer> counts = new HashMap<>();
    for (int i = 0; i < rounds; i++) counts.merge("key" + i % 5000, 1, Integer::sum);
    return counts.size();
  }

  static long streams(int rounds) {
    List<Order> orders = orders(10000);
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      sum += orders.stream().filter(order -> order.cents() > 2000)
          .collect(Collectors.groupingBy(Order::customer, Collectors.summingInt(Order::cents))).size();
      sum += orders.stream().mapToInt(Order::cents).map(cents -> cents / 3).sum();
    }
    return sum;
  }

  static long sorting(int rounds) {
    List<Order> orders = orders(20000);
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      List<Order> copy = new ArrayList<>(orders);
      copy.sort(Comparator.comparing(Order::customer).thenComparingInt(Order::cents));
      TreeMap<Integer, Order> byPrice = new TreeMap<>();
      for (Order order : copy) byPrice.put(order.cents(), order);
      sum += byPrice.firstEntry().getValue().number();
    }
    return sum;
  }

  static long regex(int rounds) {
    StringBuilder log = new StringBuilder();
    for (Order order : orders(1000)) {
      log.append("10.0.0." + order.number() % 255 + " GET /shop/" + order.customer() + "?total=" + order.cents());
      log.append(" from " + order.customer() + "@example.org\n");
    }
    Pattern pattern = Pattern.compile("(\\w+)@(\\w+)\\.(org|com)|total=(\\d+)");
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      for (Matcher matcher = pattern.matcher(log); matcher.find(); ) sum += matcher.group().length();
    }
    return sum;
  }

  static long formatting(int rounds) {
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      String line = String.format("%s;%08d;%.2f", LocalDate.ofEpochDay(i % 30000), i, i / 7.0);
      String[] fields = line.split(";");
      sum += LocalDate.parse(fields[0]).getDayOfYear();
      try {
        sum += Long.parseLong(fields[i % 50 == 0 ? 2 : 1]);
      } catch (NumberFormatException expected) {
        sum++;
      }
    }
    return sum;
  }

  static long xml(int rounds) throws Exception {
    StringBuilder text = new StringBuilder("<orders>");
    for (Order order : orders(2000)) {
      text.append("<order number='" + order.number() + "'><by>" + order.customer() + " &amp; co</by></order>");
    }
    String document = text + "</orders>";
    var parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      sum += parser.parse(new InputSource(new StringReader(document))).getDocumentElement().getTextContent().length();
    }
    return sum;
  }

  static long pool(int rounds) throws Exception {
    Map<Integer, Long> totals = new ConcurrentHashMap<>();
    List<Order> orders = orders(10000);
    Callable<Object> task = () -> {
      Queue<Order> cheapest = new PriorityQueue<>(Comparator.comparingInt(Order::cents));
      cheapest.addAll(orders);
      for (int i = 0; i < 2000; i++) totals.merge(i, (long) cheapest.poll().cents(), Long::sum);
      return null;
    };
    ExecutorService pool = Executors.newFixedThreadPool(4);
    pool.invokeAll(Collections.nCopies(rounds, task));
    pool.shutdown();
    return totals.get(1999);
  }

  static long sha256(int rounds) throws Exception {
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    for (int i = 0; i < rounds; i++) digest.update(new byte[1 << 20]);
    return digest.digest()[0];
  }
}
