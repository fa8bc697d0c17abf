defmodule Stock do
  use GenServer

  def main do
    {:ok, server} = GenServer.start_link(__MODULE__, 5000, name: __MODULE__)
    for i <- 1..2500, do: Task.await(Task.async(fn -> order(server, i) end))
    IO.puts("#{GenServer.call(server, :planted) / 1000} #{cpu_ms() / 1000}")
  end

  defp order(server, i) do
    GenServer.call(server, {:price, rem(i, 5000) + 1})
    1..600 |> Enum.map(&Integer.to_string/1) |> Enum.sort() |> Enum.join(",")
  end

  defp cpu_ms, do: elem(:erlang.statistics(:runtime), 0)

  @impl true
  def init(count), do: {:ok, {for(id <- 1..count, do: {id, id * 3}), 0}}

  @impl true
  def handle_call({:price, id}, _from, {items, planted}) do
    start = cpu_ms()
    prices = Map.new(items) # planted
    {:reply, prices[id], {items, planted + cpu_ms() - start}}
  end

  def handle_call(:planted, _from, {_, planted} = state), do: {:reply, planted, state}
end
