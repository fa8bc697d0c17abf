package shop;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.lang.management.*;
import java.sql.*;
import java.util.*;

/** A servlet on H2. Each answer begins with the seconds of its planted line, and of all of it. */
public class Orders extends HttpServlet {
  private static final String DATABASE = "jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1";
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private final Map<Integer, Long> stock = new HashMap<>();

  @Override
  public void init() throws ServletException {
    try (Connection db = DriverManager.getConnection(DATABASE); Statement sql = db.createStatement()) {
      sql.execute("create table orders as select x id, mod(x, 10) customer, x * 1.25e0 price from system_range(1, 4000)");
    } catch (SQLException error) {
      throw new ServletException(error);
    }
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
    long start = System.nanoTime();
    StringBuilder page = new StringBuilder();
    List<Double> prices = prices(Integer.parseInt(request.getParameter("customer")));
    long planted = request.getServletPath().equals("/reserve") ? reserve(prices) : render(prices, page);
    response.getWriter().println(planted / 1e9 + " " + (System.nanoTime() - start) / 1e9 + "\n" + page);
  }

  private List<Double> prices(int customer) throws IOException {
    List<Double> prices = new ArrayList<>();
    try (Connection db = DriverManager.getConnection(DATABASE);
        PreparedStatement query = db.prepareStatement("select price from orders where customer = ? order by price")) {
      query.setInt(1, customer);
      ResultSet rows = query.executeQuery();
      while (rows.next()) prices.add(rows.getDouble(1));
    } catch (SQLException error) {
      throw new IOException(error);
    }
    return prices;
  }

  private long render(List<Double> prices, StringBuilder page) {
    long start = THREADS.getCurrentThreadCpuTime();
    for (double price : prices) {
      page.append(String.format("<tr><td>%,12.2f</td><td>%,12.2f</td><td>%,.3f</td></tr>%n", price, price * 1.2, price / 7)); // planted: cpu
    }
    return THREADS.getCurrentThreadCpuTime() - start;
  }

  private long reserve(List<Double> prices) throws IOException {
    long start = System.nanoTime();
    synchronized (stock) { // planted: wall
      long waited = System.nanoTime() - start;
      stock.merge(prices.size(), 1L, Long::sum);
      try {
        Thread.sleep(20); // The warehouse answers.
      } catch (InterruptedException error) {
        throw new IOException(error);
      }
      return waited;
    }
  }
}
