defmodule Shop.Cart do
  def total(prices) do
    sum = Enum.reduce(prices, 0, fn price, sum -> rem(sum * 31 + price, 1_000_003) end) # the closure
    {sum}
  end

  def valid?(rounds, prices), do: Enum.each(1..rounds, fn _ -> total(prices) end) == :ok
end

Process.register(self(), Shop.Till)
true = Shop.Cart.valid?(1000, Enum.to_list(1..50_000))
